//! One interface of one plugin, run on one version of a table.

mod compute;
mod filter;
mod process;
mod project;
mod resolve;
mod retype;
mod slice;

use rustix::time::{ClockId, clock_gettime};

pub use compute::Compute;
pub use filter::Filter;
pub use process::Process;
pub use project::Project;
pub use resolve::Resolve;

use super::RouteFault;
use super::work::Work;
use crate::change::{Change, Txn};
use crate::error::{Class, Result};
use crate::sandbox::Plugin;

pub trait Step: Send {
    /// `members` are indexes in `work.changes`. They are left as the next step is to find them.
    fn run(&mut self, plugin: &mut Plugin, batch: &mut Batch, members: &mut Vec<usize>) -> Result<(), RouteFault>;
}

pub struct Batch<'a> {
    pub work: Work,
    pub txns: &'a [Txn],
}

/// A step that sends changes to its plugin.
trait Call: Send {
    type Question;
    type Answer;

    /// Takes as many of `members` as fit, and at least one.
    fn gather(
        &self,
        changes: &[Change],
        txns: &[Txn],
        members: &[usize],
    ) -> Result<Gathered<Self::Question>, RouteFault>;

    fn ask(&mut self, plugin: &mut Plugin, question: &Self::Question) -> Result<Self::Answer>;

    /// Adds to `onward` the changes that go on down the chain.
    fn carry_out(
        &self,
        asked: (&Self::Question, &[usize]),
        answer: Self::Answer,
        work: &mut Work,
        onward: &mut Vec<usize>,
    ) -> Result<(), RouteFault>;
}

struct Gathered<T> {
    question: T,
    members: usize,
}

impl<C: Call> Step for C {
    fn run(&mut self, plugin: &mut Plugin, batch: &mut Batch, members: &mut Vec<usize>) -> Result<(), RouteFault> {
        let (began, mut onward) = (thread_cpu_nanoseconds(), Vec::with_capacity(members.len()));
        call_in_slices(self, plugin, batch, members, &mut onward, true)?;
        plugin.meter().rows.add(members.len() as u64);
        plugin.meter().cpu_nanoseconds.add(thread_cpu_nanoseconds() - began);
        *members = onward;
        Ok(())
    }
}

/// A slice that fails is tried once more, on a new instance, and then by halves. That finds the row at fault, and
/// lets through a slice that only as a whole was too much for the plugin's limits.
fn call_in_slices(
    call: &mut impl Call,
    plugin: &mut Plugin,
    batch: &mut Batch,
    mut members: &[usize],
    onward: &mut Vec<usize>,
    retry: bool,
) -> Result<(), RouteFault> {
    while !members.is_empty() {
        let Gathered { question, members: count } = call.gather(&batch.work.changes, batch.txns, members)?;
        let taken;
        (taken, members) = members.split_at(count);
        let mut answer = call.ask(plugin, &question);
        if let Some(error) = answer.as_ref().err().filter(|error| error.class == Class::Data && (retry || count == 1)) {
            let cause = error.cause.lines().next().unwrap_or_default();
            tracing::warn!("{}: {cause}; trying a new instance", plugin.code().label());
            answer = call.ask(plugin, &question);
        }
        match answer {
            Ok(answer) => call.carry_out((&question, taken), answer, &mut batch.work, onward)?,
            Err(error) if count == 1 || error.class != Class::Data => return Err(batch.work.fault(taken[0], error)),
            Err(_) => {
                drop(question);
                for half in taken.chunks(count.div_ceil(2)) {
                    call_in_slices(call, plugin, batch, half, onward, false)?;
                }
            }
        }
    }
    Ok(())
}

fn thread_cpu_nanoseconds() -> u64 {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
