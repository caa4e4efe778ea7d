//! Every message of the compiler, pinned beside the flow that causes it.

/// One test and one snapshot for each flow.
macro_rules! pinned {
    ($($name:ident: $flow:expr,)*) => {$(
        #[test]
        fn $name() {
            insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false }, {
                insta::assert_snapshot!(stringify!($name), crate::report(&$flow));
            });
        }
    )*};
}

mod aggregates;
mod borrows;
mod checkpoints;
mod consequences;
mod declarations;
mod fields;
mod files;
mod guards;
mod instances;
mod limits;
mod mangled;
mod merges;
mod numbers;
mod parts;
mod rates;
mod shuffles;
mod signals;
mod syntax;
mod threads;
mod time;
mod waiting;
mod wiring;

use dfc::{Compiler, Source};

/// Pins why a flow that is otherwise fine is refused with `option`.
fn pin_refusal(name: &str, flow: &str, option: fn(&mut Compiler) -> &mut Compiler) {
    let source = Source::new("flow.df", flow);
    Compiler::new().check(&source).unwrap();
    let error = option(&mut Compiler::new()).check(&source).unwrap_err();
    insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!(name, format!("{flow}\n\n----------------\n\n{error}"));
    });
}

fn report(flow: &str) -> String {
    let flow = flow.lines().map(|line| line.trim_start_matches(' ')).collect::<Vec<_>>().join("\n");
    let messages = match Compiler::new().check(&Source::new("flow.df", flow.trim())) {
        Ok(output) => output.warnings.to_string(),
        Err(error) => error.to_string(),
    };
    assert!(!messages.is_empty(), "nothing is wrong with this flow");
    let shown = if flow.len() > 2000 { "(a long flow)" } else { flow.trim() };
    format!("{shown}\n\n----------------\n\n{messages}")
}
