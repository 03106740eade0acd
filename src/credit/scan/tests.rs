//! What a scan finds and says. Alice has added a line to `a.txt`, and then Bob or the person changes the file.

use std::path::Path;

use crate::{
    base::RepoPath,
    context::{Call, Transport},
    coord::{Subject, messages},
    credit::{
        calls::{self, End, OnObjection},
        evidence::{CallKey, CallText},
        scan,
    },
    git::scratch::Scratch,
    ledger::Credits,
    pattern::Pattern,
    shell::{self, Start},
};

fn run(scratch: &Scratch, name: &str, command: &str) {
    let (call, key) = (Call::in_test(&scratch.repo, name, Transport::Http), CallKey::of_run(command));
    let folder: &Path = &scratch.repo.root;
    let effects = shell::read(command, Start { folder, home: None, top: Some(folder), alias: |_, _| None });
    let text = CallText::of_command(&call, command, &effects).unwrap();
    calls::begin_command(&call, &key, &text, None, &Default::default(), OnObjection::GoOn).unwrap();
    scratch.sh(command);
    calls::end_command(&call, &key, Vec::new(), End::now()).unwrap();
}

#[test]
fn each_change_gets_its_credit_and_its_notices() {
    // Who runs what, the authors of the file's last two lines, and whether each notice to Alice is an alarm.
    let table: [(&str, &str, [&str; 2], &[bool]); 5] = [
        ("bob", "echo 'limit of bob' >>a.txt", ["alice", "bob"], &[]),
        ("human", "echo 'typed by hand' >>a.txt", ["alice", "-"], &[]),
        ("bob", "perl -pi -e 's/ceiling = 99/ceiling = 99 + extra/' a.txt", ["-", "bob"], &[false]),
        ("bob", "git checkout -q a.txt", ["-", "-"], &[true]),
        ("human", "git stash -q; git stash pop -q", ["-", "alice"], &[]),
    ];
    for (name, command, authors, alarms) in table {
        let scratch = Scratch::new();
        run(&scratch, "alice", "echo 'the ceiling = 99' >>a.txt");
        run(&scratch, name, command);
        let alice = Call::in_test(&scratch.repo, "alice", Transport::Http);
        let found = scan::scan(&alice.project, &[Pattern::everything()], |ledger| {
            let (mut credits, weave) = (Credits::new(ledger)?, ledger.weave_of(&RepoPath::new("a.txt"))?);
            weave
                .blame()
                .map(|(edit, _)| Ok(credits.likely(edit)?.map_or("-".into(), |name| name.to_string())))
                .collect::<crate::base::Result<Vec<String>>>()
        });
        assert_eq!(found.unwrap().last_chunk(), Some(&authors.map(String::from)), "{command}");
        let mail = alice.project.store().unwrap().read(|tx| messages::unread(tx, &alice.agent.name, 10)).unwrap();
        let are_alarms = Vec::from_iter(mail.iter().map(|notice| matches!(notice.subject, Some(Subject::Loss(_)))));
        assert_eq!(are_alarms, alarms, "{command}: {mail:?}");
    }
}
