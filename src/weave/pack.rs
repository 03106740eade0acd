//! A weave as bytes, for the cache. The live text is left out: the ledger has it.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{
    EditId, History, Weave, line,
    line::{Line, LineEnding, Piece},
};
use crate::base::{FileMode, RepoPath};

/// Raise this with any change to how weaves are built or packed. Cached ones are then rebuilt.
const VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
struct Packed<'a> {
    version: u32,
    #[serde(borrow)]
    runs: Vec<PackedRun<'a>>,
    exists: History<bool>,
    mode: History<FileMode>,
    renames: Vec<(EditId, &'a [u8])>,
    repeated: BTreeMap<EditId, EditId>,
}

/// Neighbouring lines with the same marks.
#[derive(Serialize, Deserialize)]
struct PackedRun<'a> {
    count: usize,
    #[serde(borrow)]
    dead_texts: Vec<&'a [u8]>,
    ending: History<LineEnding>,
    added: Piece,
    owner: Option<Piece>,
    removed: Option<Piece>,
    returned: EditId,
}

impl Weave {
    pub fn pack(&self) -> Vec<u8> {
        let runs = self.lines.chunk_by(Line::has_same_marks).map(|lines| {
            let Line { ending, added, owner, removed, returned, .. } = lines[0].clone();
            let dead_texts = lines.iter().take_while(|line| !line.is_live()).map(|line| &line.text[..]).collect();
            PackedRun {
                count: lines.len(),
                dead_texts,
                ending,
                added,
                owner: (owner != added).then_some(owner),
                removed,
                returned,
            }
        });
        let renames = self.renames.iter().map(|(edit, path)| (*edit, path.as_bytes())).collect();
        let packed = Packed {
            version: VERSION,
            runs: runs.collect(),
            exists: self.exists.clone(),
            mode: self.mode.clone(),
            renames,
            repeated: self.repeated.clone(),
        };
        postcard::to_stdvec(&packed).expect("writing to a vector cannot fail")
    }

    /// Nothing if `bytes` are from another version, or do not go with `content`.
    pub fn unpack(bytes: &Bytes, content: Option<&Bytes>) -> Option<Weave> {
        let packed = postcard::from_bytes::<Packed>(bytes).ok().filter(|packed| packed.version == VERSION)?;
        let (texts, endings): (Vec<Bytes>, Vec<LineEnding>) =
            content.map(line::split).unwrap_or_default().into_iter().unzip();
        let mut lines = Vec::with_capacity(texts.len());
        let mut live = texts.into_iter();
        for PackedRun { count, dead_texts, ending, added, owner, removed, returned } in packed.runs {
            let mut dead = dead_texts.into_iter().map(|text| bytes.slice_ref(text));
            for _ in 0..count {
                let text = if removed.is_none() { live.next()? } else { dead.next()? };
                lines.push(Line {
                    text,
                    ending: ending.clone(),
                    added,
                    owner: owner.unwrap_or(added),
                    removed,
                    returned,
                });
            }
        }
        let renames = packed.renames.into_iter().map(|(edit, path)| (edit, RepoPath::new(path))).collect();
        let weave =
            Weave { lines, exists: packed.exists, mode: packed.mode, renames, repeated: packed.repeated, seen: true };
        (weave.exists() == content.is_some() && weave.endings() == endings).then_some(weave)
    }
}
