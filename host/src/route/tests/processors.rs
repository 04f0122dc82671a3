//! What a processor is shown, and where its changes go.

use super::*;

const AUDIT: &str = "use = 'audit-log', config = { table = 'logs.audit' }";

fn logged_row(entry: &str) -> Result<String> {
    let routed = route(&mut of_entries(&[entry]), &["+ 1 secret 30"]).map_err(|fault| fault.error)?;
    Ok(routed[1].clone())
}

#[test]
fn a_withheld_column_is_hidden_from_a_processor_unless_it_is_granted() {
    for view in ["exclude = ['email']", "include = ['id', 'age']"] {
        let hidden = logged_row(&format!("{view}, plugins = [{{ {AUDIT} }}]")).unwrap();
        assert!(hidden.contains(r#""age":30"#) && !hidden.contains("secret") && !hidden.contains("email"), "{hidden}");
        assert_says(logged_row(&format!("{view}, plugins = [{{ {AUDIT}, grant = ['EMAIL'] }}]")).unwrap(), &["secret"]);
    }
    let misspelled = logged_row(&format!("plugins = [{{ {AUDIT}, grant = ['emial'] }}]"));
    assert_says(misspelled.unwrap_err(), &["no column `emial`, which `grant` lists"]);
}

#[test]
fn a_processor_cannot_log_a_value_ahead_of_its_mask() {
    let mask = mask("email = 'redact'");
    let ahead = logged_row(&format!("plugins = [{{ {AUDIT} }}, {mask}]")).unwrap_err();
    assert_says(ahead, &["reads `email`, which plugin `mask` rewrites only after it", "list it after"]);
    assert_says(logged_row(&format!("plugins = [{mask}, {{ {AUDIT} }}]")).unwrap(), &[r#""email":"***""#]);
}

#[test]
fn outputs_follow_their_inputs_across_tables_and_share_one_other_table() {
    let mut router = router(&[format!("{{ {AUDIT} }}"), guest("at_least", "column = 'age', least = 18")]);
    let (tables, mut batch, mut expected) = ([members(), members()], Vec::new(), Vec::new());
    for txn in 0..1_500 {
        let change = changes(&tables[txn % 2], [edit(&format!("+ {txn} a {}", 17 + txn % 3))]).remove(0);
        batch.push(Change { txn: txn as u32, ..change });
        expected.extend((txn % 3 > 0).then_some((txn as u32, "members")).into_iter().chain([(txn as u32, "audit")]));
    }
    let routed = router.through(batch).unwrap();
    assert_eq!(routed.iter().map(|it| (it.txn, it.table.name.table.as_str())).collect::<Vec<_>>(), expected);
    let [one, other] = tables.map(|table| router.routes_of(&table).unwrap()[1].clone());
    assert!(Arc::ptr_eq(&one.table, &other.table) && !one.own);
}
