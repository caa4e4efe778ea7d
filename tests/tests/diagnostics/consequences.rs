//! One fault gives one error. What follows from it is not reported, since that may be false.

use dfc::{Compiler, Error, Source};

pinned! {
    untyped_aggregate_before_a_gather: "
        node In () => (order: Order);
        node Top (gather total: Vec<u64>) => ();
        aggregate P (order: &Order) by id: u64 = order.id => (total = sum(order.qty * order.cents));
        door In -> P;
        final P -> Top;",
}

/// Versions of a line of a flow that each have one fault.
fn with_faults(line: &str) -> Vec<String> {
    let faults: &[(&str, &str)] = match line {
        _ if line.starts_with("const") => &[(";", "k;"), (";", " - 99999999;")],
        _ if line.starts_with("use") => &[(";", " @;")],
        _ if line.contains("=>") => &[("=>", "@ =>"), (": u32", ": Self"), (": &str", ": Self")],
        _ => &[(";", " @;")],
    };
    let changed = faults.iter().map(|(old, new)| line.replacen(old, new, 1));
    changed.filter(|new| new != line && !line.starts_with("//")).collect()
}

#[test]
fn a_fault_in_any_statement_gives_one_error() {
    let mut tried = 0;
    for name in [
        "feedback",
        "functions",
        "gathers",
        "joins",
        "keyed_joins",
        "loops",
        "modules",
        "plugins",
        "shuffles",
        "spread",
    ] {
        let flow = std::fs::read_to_string(dfc_tests::workspace().join(format!("tests/flows/{name}.df"))).unwrap();
        let lines: Vec<&str> = flow.lines().collect();
        for (index, faulty) in lines
            .iter()
            .enumerate()
            .flat_map(|(index, line)| with_faults(line.trim()).into_iter().map(move |faulty| (index, faulty)))
        {
            let text = [&lines[..index], &[&faulty], &lines[index + 1..]].concat().join("\n");
            let Err(Error::Flow(found)) = Compiler::new().check(&Source::new(name, &text)) else {
                panic!("`{faulty}` is accepted in {name}")
            };
            assert_eq!(
                found.to_string().lines().filter(|line| line.starts_with("error")).count(),
                1,
                "{faulty}\n{found}"
            );
            tried += 1;
        }
    }
    assert!(tried > 200, "{tried}");
}

#[test]
fn a_misspelt_predecessor_does_not_leave_a_join_without_its_field() {
    let flow = "node A () => (a: u8); node B () => (b: u8); node join Both (a: u8, b: u8) => ();
        source A -> Both; source B -> Bothh;";
    let error = dfc::to_rust(flow).unwrap_err().to_string();
    assert!(error.matches("error: ").count() == 1 && error.contains("did you mean `Both`?"), "{error}");
}
