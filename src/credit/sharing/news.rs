//! Telling an agent, once, what others have changed in the files that it has read or edited in its turn.
//!
//! The agent's own hook pulls this, so a write costs the same however many agents have read the file.

use std::{
    collections::{BTreeSet, HashSet},
    ops::RangeInclusive,
};

use bstr::ByteSlice;

use crate::{
    base::{RepoPath, Result, text},
    context::Call,
    credit::{
        attribute::Hunks,
        phrases::{maker, shown},
        scan::ScanScope,
        work::Baseline,
    },
    ledger,
    ledger::{AuthorId, Authors, Credit, Edit, LedgerTx, views, views::View},
    weave::{diff::Span, words},
};

const BUDGET: usize = 1400;
/// A larger file is most likely a log or data, and is not worth storing for a read.
const LARGEST_READ: u64 = 1 << 20;
/// A change this many lines from the agent's own is shown in full.
const NEAR: usize = 3;
const DIFF_LINES: usize = 8;
const MOST_EDITS: usize = 50;
const MOST_OWN_EDITS: usize = 16;
const MOST_OWN_LINES: usize = 300;

pub struct FileRead {
    pub path: RepoPath,
    /// Counted from 1. Nothing for an unknown part.
    pub lines: Option<RangeInclusive<usize>>,
}

pub fn note_reads(call: &Call, reads: Vec<FileRead>) -> Result<()> {
    let repo = call.project.repo()?;
    let is_worth_storing = |read: &FileRead| {
        repo.absolute(&read.path).metadata().is_ok_and(|file| file.is_file() && file.len() <= LARGEST_READ)
    };
    let reads: Vec<FileRead> = reads.into_iter().filter(is_worth_storing).collect();
    if reads.is_empty() {
        return Ok(());
    }
    ScanScope::of_files(reads.iter().map(|read| read.path.clone())).scan(&call.project, |ledger| match Authors::enrol(
        ledger.tx,
        &call.agent.lineage(),
    )? {
        Some(author) => note_reads_in(ledger, author, &reads),
        None => Ok(()),
    })
}

fn note_reads_in(ledger: &LedgerTx, author: AuthorId, reads: &[FileRead]) -> Result<()> {
    let now = ledger.last_edit()?;
    for FileRead { path, lines } in reads {
        let count = || std::fs::read(ledger.repo.absolute(path)).map_or(usize::MAX, |content| content.lines().count());
        let is_whole = lines
            .as_ref()
            .is_some_and(|lines| *lines.start() == 1 && (*lines.end() == usize::MAX || *lines.end() >= count()));
        ledger.note_seen(author, path, now, is_whole)?;
    }
    Ok(())
}

pub fn whats_new(call: &Call) -> Result<Option<String>> {
    let repo = call.project.repo()?;
    let mut paths = ledger::read(repo, |tx| views::maybe_changed(tx, repo, &call.agent.name))?.unwrap_or_default();
    paths.sort();
    paths.dedup();
    if paths.is_empty() {
        return Ok(None);
    }
    ScanScope::of_files(paths.iter().cloned()).scan(&call.project, |ledger| {
        let authors = Authors::load(ledger.tx)?;
        let mut reporter =
            Reporter { ledger, own: authors.named(&call.agent.name), authors, used_words: None, items: Vec::new() };
        for path in &paths {
            for author in reporter.own.clone() {
                if let Some(view) = ledger.view(author, path)?.filter(|view| view.in_turn) {
                    reporter.report(view)?;
                }
            }
        }
        Ok(reporter.finish())
    })
}

struct Item {
    path: RepoPath,
    credit: Credit,
    what: String,
    /// Empty for a change that is far from the agent's own work.
    diff: String,
}

struct Reporter<'a> {
    ledger: &'a LedgerTx<'a>,
    authors: Authors,
    own: BTreeSet<AuthorId>,
    /// The words in the agent's latest lines, in any file.
    used_words: Option<HashSet<Vec<u8>>>,
    items: Vec<Item>,
}

impl Reporter<'_> {
    fn report(&mut self, mut view: View) -> Result<()> {
        let edits = self.ledger.edits_since(&view.path, view.told, MOST_EDITS)?;
        let Some(last) = edits.last() else { return Ok(()) };
        view.told = last.id;
        let is_news = |edit: &Edit| {
            let is_own = |own: &AuthorId| {
                edit.credit.may_be_by(*own) || edit.credit.is_nobodys() && edit.detail.told.contains(own)
            };
            !self.own.iter().any(is_own) && (edit.parent.is_some() || !edit.credit.is_nobodys())
        };
        let has_same_maker = |a: &Edit, b: &Edit| {
            is_news(a) == is_news(b) && a.credit.author == b.credit.author && a.credit.candidates == b.credit.candidates
        };
        let runs: Vec<&[Edit]> = edits.chunk_by(has_same_maker).filter(|run| is_news(&run[0])).collect();
        if !runs.is_empty() {
            self.gather_own_lines(&mut view)?;
            let present = self.ledger.load_woven(last.version.filter(|version| version.is_text()))?.unwrap_or_default();
            for run in runs {
                self.describe(&view, run, &present)?;
            }
        }
        self.ledger.save_view(&view)
    }

    /// Kept with the view, so that each of the agent's own edits is read only once.
    fn gather_own_lines(&self, view: &mut View) -> Result<()> {
        for edit in
            self.ledger.latest_edits_by(view.author, &view.path, view.own_until + 1..=i64::MAX, MOST_OWN_EDITS)?
        {
            let [old, new] = self.ledger.texts_around(&edit, &edit)?;
            view.own.extend(Hunks::new(&old, &new).added_texts().filter(|line| !words::is_trivial(line)).map(shown));
        }
        view.own.drain(..view.own.len().saturating_sub(MOST_OWN_LINES));
        view.own_until = view.told;
        Ok(())
    }

    /// `run` are edits in a row by one maker, and `present` is the file as it is now.
    fn describe(&mut self, view: &View, run: &[Edit], present: &[u8]) -> Result<()> {
        let (first, last) = (&run[0], &run[run.len() - 1]);
        if self.ledger.parent_of(first)?.and_then(|parent| parent.version) == last.version
            && last.detail.moved_to.is_none()
        {
            return Ok(());
        }
        let path = &view.path;
        let mut diff = String::new();
        let what = match (&last.detail.moved_to, last.version) {
            (Some(to), _) => format!("moved it to {}", RepoPath::from(to)),
            (None, None) => "deleted it".to_owned(),
            (None, Some(_)) => {
                let [old, new] = self.ledger.texts_around(first, last)?;
                let mut hunks = Hunks::new(&old, &new);
                if !hunks.spans.is_empty() {
                    let had_notice = run.iter().any(|edit| edit.detail.told.contains(&view.author));
                    let was_told = |span: &Span| {
                        had_notice && hunks.old[span.old.clone()].iter().any(|line| view.own.contains(&shown(line)))
                    };
                    let is_gone = |span: &Span| {
                        !span.new.is_empty()
                            && span.new.len() <= DIFF_LINES
                            && hunks.new[span.new.clone()].iter().all(|line| !present.contains_str(line))
                    };
                    hunks.spans =
                        hunks.spans.iter().filter(|span| !was_told(span) && !is_gone(span)).cloned().collect();
                    if hunks.spans.is_empty() {
                        return Ok(());
                    }
                }
                let mut lines = Vec::new();
                for span in &hunks.spans {
                    if lines.len() <= DIFF_LINES
                        && (is_near_own(view, &hunks, span) || self.removes_used_name(&hunks, span, &new)?)
                    {
                        lines.extend(
                            hunks.old[span.old.clone()]
                                .iter()
                                .take(DIFF_LINES)
                                .map(|line| format!("    - {}\n", shown(line))),
                        );
                        lines.extend(
                            hunks.new[span.new.clone()]
                                .iter()
                                .take(DIFF_LINES)
                                .map(|line| format!("    + {}\n", shown(line))),
                        );
                    }
                }
                // The user may have had git ignore the file since, and then put a secret in it.
                let is_private = !lines.is_empty()
                    && last.credit.author.is_none()
                    && !self.ledger.repo.foreign(std::slice::from_ref(path))?.is_empty();
                if !is_private {
                    diff = lines.concat();
                }
                let places = text::list(hunks.spans.iter().map(|span| match span.new.len() {
                    0 | 1 => (span.new.start + 1).to_string(),
                    _ => format!("{}-{}", span.new.start + 1, span.new.end),
                }));
                let (added, removed) = (hunks.added_texts().count(), hunks.removed_texts().count());
                if hunks.spans.is_empty() {
                    "changed it".to_owned()
                } else {
                    format!("changed line {places} (+{added} -{removed})")
                }
            }
        };
        let what = format!("{what}{}", self.standing(run)?);
        self.items.push(Item { path: path.clone(), credit: last.credit.clone(), what, diff });
        Ok(())
    }

    /// Whether an agent's change is committed, for the end of a headline.
    fn standing(&self, run: &[Edit]) -> Result<String> {
        let (ledger, last) = (self.ledger, &run[run.len() - 1]);
        let Some(head) = ledger.head(&last.path)?.filter(|_| last.credit.author.is_some()) else {
            return Ok(String::new());
        };
        let repo = ledger.holder_of(&last.path)?.0;
        if repo.head_moved_at() >= last.stamp && repo.prefix.is_root() {
            let open =
                Baseline::head(ledger, std::slice::from_ref(&last.path))?.work_at(&last.path, head.edit)?.edits();
            if run.iter().all(|edit| !open.contains(&edit.id))
                && let Some(commit) = repo
                    .last_commit_of(&last.path)?
                    .filter(|commit| commit.0 * 1_000_000_000 >= last.stamp - 1_000_000_000)
            {
                return Ok(format!(", committed as {}", text::quote(&text::shorten(&commit.1, 72))));
            }
        }
        Ok(", uncommitted".to_owned())
    }

    fn removes_used_name(&mut self, hunks: &Hunks, span: &Span, new: &[u8]) -> Result<bool> {
        const MOST_NAMES: usize = 200;
        let kept: HashSet<&[u8]> = hunks.new[span.new.clone()].iter().flat_map(|line| words::words(line)).collect();
        let is_name = |word: &&[u8]| word.len() > 2 && !word[0].is_ascii_digit() && !kept.contains(word);
        let dropped: Vec<&[u8]> = hunks.old[span.old.clone()]
            .iter()
            .flat_map(|line| words::words(line))
            .filter(is_name)
            .take(MOST_NAMES)
            .collect();
        if dropped.is_empty() {
            return Ok(false);
        }
        let used = self.used_words()?;
        // A keyword or a common name is all over the file. A name that has lost its definition is left only where it is used.
        const COMMON: usize = 4;
        Ok(dropped.into_iter().any(|word| used.contains(word) && new.find_iter(word).nth(COMMON).is_none()))
    }

    fn used_words(&mut self) -> Result<&HashSet<Vec<u8>>> {
        if self.used_words.is_none() {
            let mut used = HashSet::new();
            for edit in self.ledger.latest_edits_here(&self.own, 2 * MOST_OWN_EDITS)? {
                let [old, new] = self.ledger.texts_around(&edit, &edit)?;
                used.extend(Hunks::new(&old, &new).added_texts().flat_map(words::words).map(<[u8]>::to_vec));
            }
            self.used_words = Some(used);
        }
        Ok(self.used_words.get_or_insert_default())
    }

    fn finish(mut self) -> Option<String> {
        if self.items.is_empty() {
            return None;
        }
        self.items.sort_by_key(|item| item.diff.is_empty());
        let mut out = "Others changed files that you have seen. Keep their changes:\n".to_owned();
        let mut introduced = HashSet::new();
        for (index, Item { path, credit, what, diff }) in self.items.iter().enumerate() {
            let task =
                if introduced.insert((credit.author, &credit.task)) { credit.task.clone() } else { String::new() };
            let headline = format!("{path}: {} {what}", maker(&self.authors, &Credit { task, ..credit.clone() }));
            if out.len() + headline.len() > BUDGET {
                out += &format!(
                    "  and {}: `tagout status` shows who is at work",
                    text::count(self.items.len() - index, "more change")
                );
                break;
            }
            out += &format!("  {headline}\n");
            for line in diff.split_inclusive('\n') {
                // Room is left for the headlines that follow.
                if out.len() + line.len() > BUDGET * 3 / 4 {
                    out += "    …\n";
                    break;
                }
                out += line;
            }
        }
        Some(out)
    }
}

fn is_near_own(view: &View, hunks: &Hunks, span: &Span) -> bool {
    let around = &hunks.old[span.old.start.saturating_sub(NEAR)..hunks.old.len().min(span.old.end + NEAR)];
    !view.own.is_empty() && around.iter().any(|line| view.own.contains(&shown(line)))
}
