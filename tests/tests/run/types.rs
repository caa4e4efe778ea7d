//! Aliases, declared abilities and typed constants, and the pointers that feed references.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use dfc::{Compiler, Schedule, Source};
use dfc_runtime::Threads;

mod types {
    dfc_runtime::include_flow!("types_threads");
}

mod samples {
    dfc_runtime::include_flow!("samples_blocks");
}

struct App;

impl types::Nodes for App {
    fn read(&self, left: &mut types::Id) -> Option<types::ReadOut> {
        *left = left.checked_sub(1)?;
        let (list, name) = (Arc::new(vec![7]), Pin::new(Arc::from(types::HOME)));
        Some(types::ReadOut {
            id: *left,
            code: -1,
            list,
            boxed: Box::new([1, 2]),
            name,
            wait: Duration::from_secs(*left),
        })
    }

    fn open<'a>(&'a self, id: u64, list: &'a [u8], name: &'a str) -> types::OpenOut<'a> {
        let is_odd = if id % 2 == 1 { &true } else { &false };
        let test = Box::new(move |text: &str| text == name);
        types::OpenOut {
            country: (id > 2).then_some(name),
            pair: (list[0], name),
            text: Cow::Borrowed(name),
            test,
            is_odd,
        }
    }

    fn show(&self, code: i32, boxed: &[u8], text: &str, test: &dyn Fn(&str) -> bool, shown: &mut Vec<String>) {
        shown.push(format!("{code} {boxed:?} {}", test(text)));
    }
}

#[test]
fn pointers_feed_references_and_keys_can_hold_them() {
    for threads in [None, Some(Threads::new(2).batch(3))] {
        let mut flow = types::Flow::new(App, types::State { left: 9, shown: Vec::new() });
        if let Some(threads) = threads { flow.run_threads(threads) } else { flow.run() }.unwrap();
        // Of the even numbers above the limit, the format string rules out 4.
        assert_eq!(flow.state().shown, ["-1 [1, 2] true"; 2]);
        let values = [None, Some("nl"), Some("de")].map(|country| flow.read_waits().get((country, (7_u8, "nl"))));
        assert_eq!(values.map(|it| it.map(|it| (it.n, it.worst.as_secs()))), [Some((3, 2)), Some((6, 8)), None]);
    }
}

impl samples::Nodes for App {
    fn read(&self, left: &mut u32) -> Option<samples::Complex> {
        *left = left.checked_sub(1)?;
        Some(samples::Complex { re: f32::from(u8::try_from(*left % 3).unwrap()), im: 1.0 })
    }

    fn square(&self, z: samples::Complex) -> samples::SquareOut {
        let z = samples::Complex { re: z.re * z.re - z.im * z.im, im: 2.0 * z.re * z.im };
        samples::SquareOut { z, sign: z.re.total_cmp(&0.0) }
    }

    fn check(&self, z: samples::Complex, sign: Ordering) -> Result<samples::CheckOut, ()> {
        if sign.is_eq() { Err(()) } else { Ok(samples::CheckOut { z, sign }) }
    }

    fn add(&self, z: &samples::Complex, sign: Ordering, sum: &mut f32) {
        *sum += if sign.is_gt() { z.im } else { z.re };
    }
}

#[test]
fn copy_types_go_through_blocks() {
    let mut flow = samples::Flow::new(App, samples::State { left: 300, sum: 0.0 });
    assert_eq!(flow.run().unwrap().failures("Check"), 100);
    assert_eq!(flow.state().sum.to_string(), "300");
    let source = Source::new("flow.df", include_str!("../../flows/samples.df"));
    let blocks = Compiler::new().schedule(Schedule::Blocks).explain(&source).unwrap().value.blocks;
    assert_eq!(blocks.concat(), ["Read", "Square", "Check", "Add"]);
    assert_eq!(blocks.len(), 4);
}

#[test]
fn a_declared_type_gets_vectors_and_threads() {
    let flow = "node Read (state last: Z) => (z: &Z); node Look (z: &Z) => (x: f32); source Read -> Look -> drop;";
    let explain = |more: &str| {
        Compiler::new().threads().explain(&Source::new("flow.df", &format!("{flow} {more}"))).unwrap().value
    };
    let [plain, declared] = ["", "type Z: Copy;"].map(explain);
    assert!(
        plain.vectors.iter().all(|(_, why)| why.as_ref().is_some_and(|why| why.ends_with("write `type Z: Copy;`")))
    );
    assert!(declared.vectors.iter().all(|(_, why)| why.is_none()));
    let is_tied = |it: &dfc::Explanation| it.to_string().contains("does not last");
    assert_eq!([plain, declared].each_ref().map(is_tied), [true, false]);
}

#[test]
fn a_typed_number_can_be_defined() {
    let source =
        Source::new("flow.df", "const A: f32 = 0.5; const B: u8 = 1; const C: &str = \"c\"; node N () => (); door N;");
    let rust = Compiler::new().define("A", 3).define("B", 2).to_rust(&source).unwrap().value;
    assert!(rust.contains("A: f32 = 3.0;") && rust.contains("B: u8 = 2;"), "{rust}");
    assert!(Compiler::new().define("C", 1).check(&source).unwrap_err().to_string().contains("it is not a number"));
    assert!(Compiler::new().define("B", 256).check(&source).unwrap_err().to_string().contains("256, which is no `u8`"));
}

#[test]
fn plugins_keep_their_items_apart_inside_macros_and_can_restate_one_alias() {
    let plugin = |name| {
        format!(
            "plugin {name} begin external node abstract Route (x: u8) => ...;
        use crate::{{Id, Level}}; type Id = u64; const LIMIT = 2;
        Route : [format!(\"{{LIMIT}}\") == \"2\" && matches!(Level::of(x), Level::High)] = drop; end "
        )
    };
    let flow = format!("node Read () => (x: u8); door Read -> Route; Route = drop; {}{}", plugin("P"), plugin("Q"));
    let rust = dfc::to_rust(&flow).unwrap().replace(char::is_whitespace, "");
    assert!(rust.contains("LIMIT=2)") && rust.contains("QLevel::of(x),QLevel::High"), "{rust}");
}
