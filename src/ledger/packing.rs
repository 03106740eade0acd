//! Storing each version once, mostly as its difference from the one before.

use std::collections::VecDeque;

use bytes::Bytes;
use zstd::zstd_safe::{self, CCtx, CParameter, DCtx};

use super::{Content, LedgerTx, Version};
use crate::{
    base::{Code, Error, Result},
    git::Repo,
    store::{Tx, args},
};

/// Reading a version applies each difference since the last whole one, so a chain has at most this many.
const MOST_DIFFERENCES: usize = 32;
/// Each step copies the whole file, so a larger file's chain is shorter.
const BYTES_PER_READ: usize = 1 << 20;
/// A larger file is always stored whole, which needs only one version in memory.
const LARGEST_WITH_BASE: usize = 8 << 20;

/// The versions that were used last. A job mostly reads one several times, and then the next.
#[derive(Default)]
pub(super) struct Unpacker {
    recent: VecDeque<(Vec<u8>, Bytes)>,
    /// It is slow to make in a virtual machine, since zstd asks the processor what it can do.
    context: Option<DCtx<'static>>,
}

fn damaged() -> Error {
    Error::new(
        Code::StoreDamaged,
        "the ledger is damaged: a file's content is missing or altered",
        "Run `tagout doctor --repair` to set it aside and start a new one.",
    )
}

impl Unpacker {
    pub(super) fn load(&mut self, tx: &Tx, version: Version) -> Result<Content> {
        let bytes = if version.is_stored() { self.bytes(tx, &version.hash())? } else { Bytes::new() };
        Ok(Content { version, bytes })
    }

    fn known(&self, hash: &[u8]) -> Option<Bytes> {
        self.recent.iter().find(|(own, _)| own == hash).map(|(_, bytes)| bytes.clone())
    }

    fn remember(&mut self, hash: &[u8], bytes: &Bytes) {
        if bytes.len() <= LARGEST_WITH_BASE {
            self.recent.push_front((hash.to_vec(), bytes.clone()));
            self.recent.truncate(if bytes.len() > BYTES_PER_READ { 2 } else { 4 });
        }
    }

    /// Checked against its hash, because it may be written over a user's file.
    fn bytes(&mut self, tx: &Tx, hash: &[u8]) -> Result<Bytes> {
        if let Some(bytes) = self.known(hash) {
            return Ok(bytes);
        }
        let (mut frames, mut next, mut bytes) = (Vec::new(), Some(hash.to_vec()), Bytes::new());
        while let Some(hash) = next {
            if let Some(known) = self.known(&hash) {
                bytes = known;
                break;
            }
            let row = tx.pairs("SELECT data, base FROM contents WHERE hash = ?1", args![&hash[..]])?.pop();
            let (frame, base): (Vec<u8>, _) = row.filter(|_| frames.len() <= MOST_DIFFERENCES).ok_or_else(damaged)?;
            frames.push(frame);
            next = base;
        }
        for frame in frames.iter().rev() {
            let size = zstd_safe::get_frame_content_size(frame).ok().flatten().ok_or_else(damaged)?;
            let mut unpacked = Vec::new();
            unpacked.try_reserve_exact(size as usize).map_err(|_| damaged())?;
            let context = self.context.get_or_insert_with(DCtx::create);
            context.decompress_using_dict(&mut unpacked, frame, &bytes).map_err(|_| damaged())?;
            bytes = unpacked.into();
        }
        if blake3::hash(&bytes) != *hash {
            return Err(damaged());
        }
        self.remember(hash, &bytes);
        Ok(bytes)
    }
}

/// `base` may be empty.
fn pack(bytes: &[u8], base: &[u8]) -> Result<Vec<u8>> {
    let pack = || {
        let (mut context, mut frame) = (CCtx::create(), Vec::with_capacity(zstd_safe::compress_bound(bytes.len())));
        context.set_parameter(CParameter::CompressionLevel(1))?;
        // The usual search looks back only so far.
        if base.len() > 256 << 10 {
            context.set_parameter(CParameter::WindowLog((base.len() + bytes.len()).ilog2() + 1))?;
            context.set_parameter(CParameter::EnableLongDistanceMatching(true))?;
        }
        context.ref_prefix(base)?;
        context.compress2(&mut frame, bytes).map(|_| frame)
    };
    pack().map_err(|code| Error::internal(zstd_safe::get_error_name(code)))
}

/// Those of these versions that the ledger has. It takes no lock.
pub fn read_contents(repo: &Repo, versions: &[Version]) -> Result<Vec<Content>> {
    let read = |tx: &Tx| {
        let (mut contents, mut unpacker) = (Vec::new(), Unpacker::default());
        for &version in versions {
            if depth(tx, version)?.is_some() {
                contents.push(unpacker.load(tx, version)?);
            }
        }
        Ok(contents)
    };
    Ok(super::read(repo, read)?.unwrap_or_default())
}

/// At most this many differences lead to it. Nothing if it is not stored.
fn depth(tx: &Tx, version: Version) -> Result<Option<usize>> {
    tx.value("SELECT depth FROM contents WHERE hash = ?1", args![&version.hash()[..]])
}

impl LedgerTx<'_> {
    pub fn has_content(&self, version: Version) -> Result<bool> {
        Ok(depth(self.tx, version)?.is_some())
    }

    pub fn load(&self, version: Version) -> Result<Content> {
        self.unpacker.borrow_mut().load(self.tx, version)
    }

    /// `like` is a version that it probably has much in common with.
    pub fn save(&self, content: &Content, like: Option<Version>) -> Result<Version> {
        let (version, bytes) = (content.version, &content.bytes);
        if !version.is_stored() || self.has_content(version)? {
            return Ok(version);
        }
        let (data, base, depth) = match self.base_for(bytes.len(), like)? {
            Some((base, depth)) => (pack(bytes, &base.bytes)?, Some(base.version.hash().to_vec()), depth + 1),
            None => (pack(bytes, b"")?, None, 0),
        };
        let sql = "INSERT INTO contents (hash, data, base, depth) VALUES (?1, ?2, ?3, ?4)";
        self.tx.execute(sql, args![&version.hash()[..], data, base, depth])?;
        self.unpacker.borrow_mut().remember(&version.hash(), bytes);
        Ok(version)
    }

    pub fn save_any(&self, content: &Option<Content>, like: Option<Version>) -> Result<Option<Version>> {
        content.as_ref().map(|content| self.save(content, like)).transpose()
    }

    /// With its depth.
    fn base_for(&self, size: usize, like: Option<Version>) -> Result<Option<(Content, usize)>> {
        let Some(like) = like.filter(|like| like.is_text() && size <= LARGEST_WITH_BASE) else { return Ok(None) };
        let deepest = (BYTES_PER_READ / size.max(1)).clamp(4, MOST_DIFFERENCES);
        let Some(depth) = depth(self.tx, like)?.filter(|depth| *depth < deepest) else { return Ok(None) };
        let base = self.load(like)?;
        // zstd would read a base that starts so as a dictionary in its own format.
        let is_plain = !base.bytes.starts_with(&zstd_safe::MAGIC_DICTIONARY.to_le_bytes());
        Ok((is_plain && base.bytes.len() <= LARGEST_WITH_BASE).then_some((base, depth)))
    }

    /// Drops the versions that nothing refers to, and returns how many.
    pub(super) fn drop_unused_contents(&self) -> Result<usize> {
        let used =
            "SELECT substr(version, 2) FROM (SELECT version FROM edits UNION SELECT version_before FROM rewritten
            UNION SELECT version_after FROM rewritten UNION SELECT version_base FROM rewritten
            UNION SELECT version_before FROM unsettled_losses UNION SELECT version_base FROM unsettled_losses)
            WHERE version IS NOT NULL";
        // What is erased must not live on as another version's base.
        let orphans =
            format!("SELECT hash FROM contents WHERE hash IN ({used}) AND base NOT IN ({used}) AND depth > 0");
        for hash in self.tx.column::<Vec<u8>>(&orphans, &[])? {
            let whole = pack(&self.unpacker.borrow_mut().bytes(self.tx, &hash)?, b"")?;
            let sql = "UPDATE contents SET data = ?2, base = NULL, depth = 0 WHERE hash = ?1";
            self.tx.execute(sql, args![&hash[..], whole])?;
        }
        Ok(self.tx.count_changes(&format!("DELETE FROM contents WHERE hash NOT IN ({used})"), &[])? as usize)
    }
}
