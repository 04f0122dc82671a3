//! Applies DDL exactly once.
//!
//! DDL commits by itself, so it cannot carry a record. Instead the target's fingerprint is saved first. After a
//! crash, a different fingerprint means that the statement has run, and the same one that it has not or that
//! it does no harm to run again.

use super::{Loader, failpoint};
use crate::change::{Ddl, Note, TxnId};
use crate::error::{Class, Error, Result};
use crate::schema::Revision;
use crate::state::DdlProgress;
use crate::target::Target;

/// One DDL statement of the source. Nothing else runs beside it.
pub struct Barrier {
    pub txn: TxnId,
    pub statement: u32,
    /// What the target is to run, or why the pipeline must pause here.
    pub steps: Result<Vec<Ddl>>,
    pub revisions: Vec<Revision>,
    pub notes: Vec<Note>,
}

/// A skip passes over the later steps as well.
fn with_later(mut error: Error, later: &[Ddl]) -> Error {
    let later = later.iter().filter(|ddl| !ddl.sql.is_empty()).flat_map(|ddl| &ddl.tables);
    let names: Vec<_> = later.map(ToString::to_string).collect();
    if !names.is_empty() {
        error.cause += &format!("; it has not reached {} either", names.join(", "));
    }
    error
}

impl<T: Target> Loader<T> {
    /// Returns whether the target has run anything for it.
    pub async fn define(&mut self, barrier: Barrier) -> Result<bool> {
        let Barrier { txn, statement, steps, revisions, notes } = barrier;
        let earlier = self.checkpoint.ddl.clone().filter(|ddl| (ddl.txn, ddl.statement) == (txn, statement));
        let mut progress = earlier.unwrap_or(DdlProgress::at(txn, statement));
        let steps = match steps {
            _ if progress.skipped => Vec::new(),
            Ok(steps) => steps,
            Err(error) => return self.finish().await.and(Err(error)),
        };
        for (index, ddl) in steps.iter().enumerate().skip(progress.step as usize) {
            if ddl.sql.is_empty() {
                (progress.step, progress.before) = (progress.step + 1, None);
                continue;
            }
            let fingerprint = self.target.fingerprint(ddl).await?;
            if progress.before.take().is_none_or(|before| before == fingerprint) {
                self.save_ddl(DdlProgress { before: Some(fingerprint), ..progress.clone() }).await?;
                failpoint("before-ddl");
                match self.target.define(ddl).await {
                    // It did not run, and what the operator now changes by hand must not look as if it had.
                    Err(error) if error.class != Class::Transient => {
                        return self.save_ddl(progress).await.and(Err(with_later(error, &steps[index + 1..])));
                    }
                    outcome => outcome?,
                }
                failpoint("after-ddl");
            }
            progress.step += 1;
        }
        self.checkpoint.ddl = Some(DdlProgress::at(txn, statement + 1));
        self.save_with(&revisions, &notes).await?;
        failpoint("after-ddl-recorded");
        Ok(!steps.is_empty())
    }

    async fn save_ddl(&mut self, progress: DdlProgress) -> Result<()> {
        self.checkpoint.ddl = Some(progress);
        self.save(&[]).await
    }
}
