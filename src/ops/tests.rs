//! Notices on their way from an operation to their reader.

use super::{Record, Restore, Revert, mail};
use crate::{
    base::Wording,
    context::{Call, Operation, Transport},
    coord::{Notice, Subject, Topic},
    git::scratch::Scratch,
};

fn delivered(scratch: &Scratch, transport: Transport) -> Vec<String> {
    let delivery = mail::deliver(&Call::in_test(&scratch.repo, "alice", transport)).unwrap();
    delivery.notices.into_iter().map(|notice| notice.body).collect()
}

#[test]
fn an_alarm_outlasts_routine_and_is_worded_for_its_reader() {
    for (transport, alarm) in [(Transport::Shell, "Restore it."), (Transport::Http, "Restore it (MCP: restore_files).")]
    {
        let scratch = Scratch::new();
        let Call { project, agent, .. } = Call::in_test(&scratch.repo, "alice", Transport::Shell);
        let notice = |text: Wording| Notice::new(&agent.name, Topic::Lines, text);
        let mut notices = vec![notice(Wording::with_tool("Restore it", "restore_files")).about(Subject::Loss(1))];
        notices.extend((0..20).chain([19]).map(|number| notice(number.to_string().into())));
        project.store().unwrap().write(|tx| notices.iter().try_for_each(|notice| notice.send(tx))).unwrap();
        assert_eq!(delivered(&scratch, transport).join(" "), format!("{alarm} 10 11 12 13 14 15 16 17 18 19"));
    }
}

#[test]
fn the_notice_of_a_revert_goes_with_its_restore() {
    for is_restored in [false, true] {
        let scratch = Scratch::new();
        let [mut alice, mut human] =
            ["alice", "human"].map(|name| Call::in_test(&scratch.repo, name, Transport::Shell));
        for (before, command) in [(true, "echo mine >>a.txt"), (false, "true")] {
            Record { paths: vec!["a.txt".into()], before, reason: None }.run(&mut alice).unwrap();
            scratch.sh(command);
        }
        Revert { author: Some(alice.agent.name.clone()), ..Revert::default() }.run(&mut human).unwrap();
        if is_restored {
            Restore::default().run(&mut human).unwrap();
        }
        assert_eq!(delivered(&scratch, Transport::Shell).len(), usize::from(!is_restored));
    }
}
