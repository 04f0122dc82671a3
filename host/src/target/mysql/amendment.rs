//! An operator's change to a pipeline's state, or to its rows. A daemon notices it and starts again.

use super::Store;
use crate::change::{Note, TableName};
use crate::error::Result;
use crate::mysql::quote_table;
use crate::state::{PluginStatus, Status, Stored};

const ROWS_PER_DELETE: usize = 500;

/// One transaction, during which no lane commits. After an error the store is spent.
pub struct Amendment<'a> {
    store: &'a mut Store,
    epoch: u64,
    /// Its checkpoint is stored by the commit.
    pub stored: Stored,
    pub plugins: PluginStatus,
}

impl Store {
    pub async fn begin_amendment(&mut self) -> Result<Amendment<'_>> {
        let (epoch, stored) = self.seize().await?;
        Ok(Amendment { plugins: self.status().await?.plugins, store: self, epoch, stored })
    }
}

impl Amendment<'_> {
    /// Removes the rows that meet any of the conditions, and nothing cascades.
    pub async fn delete(&mut self, table: &TableName, conditions: &[String]) -> Result<()> {
        for some in conditions.chunks(ROWS_PER_DELETE) {
            let sql =
                format!("SET foreign_key_checks = 0; DELETE FROM {} WHERE {}", quote_table(table), some.join(" OR "));
            self.store
                .session
                .run(&sql)
                .await
                .map_err(|error| error.about(format_args!("cannot delete from {table}")))?;
        }
        Ok(())
    }

    /// It also ends a pause, and accepts any unsure table as it is.
    pub async fn commit(self, notes: &[Note]) -> Result<()> {
        let store = self.store;
        for note in notes {
            store.session.run(&store.name.store(note)).await?;
        }
        store.session.run(&store.name.delete_from("unsure")).await?;
        store.publish(&Status { plugins: self.plugins, ..Status::default() }).await?;
        store.raise_epoch(self.epoch, &self.stored.checkpoint).await.map(drop)
    }
}
