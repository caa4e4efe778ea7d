//! A crate that ships nodes with their Rust, and another that imports them.

use dfc_tests::Scratch;

const LIBRARY: &str = "
    pub trait Weigh { fn weight(&self) -> u64; }
    impl Weigh for u32 { fn weight(&self) -> u64 { u64::from(*self) } }
    impl Weigh for String { fn weight(&self) -> u64 { self.len() as u64 } }";

const FILTERS: &str = "
    use std::collections::VecDeque;

    node Changes<T: Clone + PartialEq, const N> (x: &T, state recent: VecDeque<T> = VecDeque::new()) => splay (..) {
        if !recent.contains(x) { out.push(()) }
        recent.truncate(N - 1);
        recent.push_front(x.clone());
    }";

const SCALES: &str = "
    import crate::filters;
    use crate::Weigh;

    const HEAVY: u64 = 3;

    node Apply<T: Copy, F: Fn(T) -> T> (x: T, param change: F) => (x: T) {
        enum Weight { HEAVY = HEAVY as isize }
        (0..Weight::HEAVY as u64).fold(x, |x, _| change(x))
    }

    module Heavy<T: Weigh + Clone + PartialEq> begin
        node Fresh = filters::Changes<T, 1>;
        node Scale (x: &T, state total: u64 = 0) => (weight: u64, ..) { *total += x.weight(); x.weight() }

        In = Fresh -> Scale -> Sift;
        Sift : [weight >= HEAVY] = Out;
        Sift : [*] = drop;
    end";

const FLOW: &str = r#"import smooth::{filters, scales};
    use crate::Weigh;

    node Next (state numbers: std::vec::IntoIter<u32>) => (number: u32, word: String)
        { numbers.next().map(|it| (it, "x".repeat(it as usize % 5))) }
    node Numbers = filters::Changes<u32, 2> where x = number;
    node Words = filters::Changes<String, 3> where x = word;
    node BigNumbers = scales::Heavy<u32> where x = number;
    node LongWords = scales::Heavy<String> where x = word, weight = length;
    node Show<T: std::fmt::Display> (x: &T, param label: char) => () { print!("{label}{x} ") }
    node A = Show<u32> where x = number, label = 'a';
    node B = Show<String> where x = word, label = 'b';
    node C = Show<u64> where x = weight, label = 'c';
    node D = Show<u64> where x = length, label = 'd';
    node Limit (param own: Weigh = Weigh(scales::HEAVY)) => (x: u64) { own.0 }
    node Raise = scales::Apply<u64, fn(u64) -> u64> where change = |x| x + 10;
    node E = Show<u64> where label = 'e';

    source Next -> (Numbers -> A) & (Words -> B) & (BigNumbers -> C) & (LongWords -> D);
    final Limit -> Raise -> E;"#;

const MAIN: &str = r#"
    /// It has the name of a trait that the library uses.
    pub struct Weigh(u64);
    #[derive(Clone, PartialEq)]
    pub struct Weightless;
    mod flow { dfc_runtime::include_flow!("flow"); }
    fn main() {
        let mut flow = flow::Flow::new((), flow::State { numbers: vec![1, 4, 4, 9, 1].into_iter() });
        flow.run().unwrap();
        print!("{} {}", flow.state_big_numbers_total(), flow.state_long_words_total());
    }"#;

#[test]
fn a_node_and_a_module_of_another_crate_are_each_used_at_two_types() {
    let manifest = format!("[dependencies.smooth]\npath = 'smooth'\n{}", Scratch::build_dependency());
    let scratch = Scratch::new(env!("CARGO_TARGET_TMPDIR"), "importer", "2024", &manifest);
    scratch.write("smooth/Cargo.toml", "[package]\nname = 'smooth'\nedition = '2021'");
    scratch.write("smooth/src/lib.rs", LIBRARY);
    scratch.write("smooth/src/filters.df", FILTERS);
    scratch.write("smooth/src/scales.df", SCALES);
    scratch.write("build.rs", r#"fn main() -> Result<(), dfc::Error> { dfc::Build::new().compile("src/flow.df") }"#);
    scratch.write("src/flow.df", FLOW);
    scratch.write("src/main.rs", MAIN);
    assert_eq!(scratch.cargo("run").0, "a1 bx a4 bxxxx c4 d4 a9 c9 a1 bx e33 15 6");
    assert!(!scratch.cargo("build").1.contains("Compiling"));

    scratch.write("smooth/src/scales.df", &SCALES.replace("= 3", "= 5"));
    assert_eq!(scratch.cargo("run").0, "a1 bx a4 bxxxx a9 c9 a1 bx e55 15 6");

    let unweighed = "node Door () => (x: crate::Weightless); node Odd = scales::Heavy<crate::Weightless>; door Door -> Odd -> drop;";
    scratch.write("src/flow.df", &format!("{unweighed}\n{FLOW}"));
    let stderr = scratch.cargo_fails("check");
    let first = stderr.split("\nerror").nth(1).unwrap();
    assert!(first.contains("flow.df:1") && first.contains("Weigh"), "{stderr}");

    scratch.write("src/flow.df", &FLOW.replace("smooth::", "smoth::"));
    assert!(scratch.cargo_fails("check").contains("did you mean `smooth`?"));
}
