//! The limits on what plugins, and the rows kept for their trials, may hold.

use super::*;

#[test]
fn a_batch_stops_at_the_row_that_passes_the_output_limit() {
    let mut router = router(&[guest("copy_columns", "")]);
    router.output_limit = 1 << 20;
    let edits = vec![format!("+ 1 {} 30", "x".repeat(100_000)); 12];
    let RouteFault { error, txn } = route(&mut router, &edits).unwrap_err();
    assert_eq!(txn, 10);
    assert_says(error, &["more than 1 MiB for one batch", "lower the pipeline's `memory`"]);
    assert_eq!(route(&mut router, &edits[..10]).unwrap(), edits[..10]);
}

#[test]
fn an_instance_that_has_grown_is_replaced_before_it_fails() {
    let (mut router, table) = (router(&[guest("faulty", "")]), members());
    let instances: Vec<_> = (0..7)
        .map(|_| {
            assert_eq!(router.through(changes(&table, [edit("+ 1 leak 30")])).unwrap().len(), 1);
            let log = logged();
            assert!(!log.contains("trying a new instance"), "{log}");
            log.matches("planned").count()
        })
        .collect();
    // Each row leaks 100 MiB, and each instance plans the table once.
    assert_eq!(instances, [1, 0, 0, 1, 0, 0, 1]);
}

#[test]
fn recent_rows_keep_to_their_budget_and_a_busy_table_spares_a_quiet_one() {
    const BUDGET: usize = 256 << 10;
    let mut router = router(&[guest("at_least", "column = 'age', least = 18")]);
    router.recent = Recent::within(BUDGET);
    let named = |name: &str| Arc::new(Table { name: TableName::new("shop", name), ..Table::clone(&members()) });
    let insert = |router: &mut Router, table: &Arc<Table>, size: usize, count: usize| {
        let edits = vec![edit(&format!("+ 1 {} 30", "x".repeat(size))); count];
        router.through(changes(table, edits)).unwrap();
    };
    insert(&mut router, &named("quiet"), 1, 1);
    insert(&mut router, &named("huge"), BUDGET, 1);
    insert(&mut router, &table("plain", &[]), 1, 1);
    insert(&mut router, &members(), 1_000, 500);
    let mut tables: Vec<_> = router.recent.changes().map(|change| change.table.name.to_string()).collect();
    tables.dedup();
    assert_eq!(tables, ["`shop.quiet`", "`shop.members`"]);

    (0..100).for_each(|number| insert(&mut router, &named(&format!("t{number}")), 1_000, 10));
    let weight: usize = router.recent.changes().map(Change::weight).sum();
    assert!((BUDGET / 2..=BUDGET).contains(&weight), "{weight}");
}
