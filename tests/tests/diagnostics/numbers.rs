//! A number with a suffix that Rust does not know is an error, and so is a whole number that its suffix does not suit.

use dfc::{Compiler, Source};

pinned! {
    unknown_suffixes: "
        const N = 4M;
        aggregate A (x: u8) last 5m => (n = count());",
}

/// Each `#` is a place for a whole number.
const PLACES: [&str; 18] = [
    "const N = 2 * (#);",
    "node A (x: [u8; #]) => ();",
    "node A (x: VArray<u8, #>) => ();",
    "node A (x: Option<[u8; { # + other::N }]>) => ();",
    "node A (int x[#]) => ();",
    "node A (ns::Ring<int, #> x) => ();",
    "struct S { x: [u8; #] }",
    "node A (stream x: &[u8; 8] step #) => ();",
    "node A (stream x: u8 delay #) => ();",
    "node A (stream x: usize delay 1 = #) => ();",
    "aggregate A (x: u8) last # => (n = count());",
    "aggregate A (x: u8) => (n = quantile(x, #));",
    "aggregate A (x: u8) by k: usize = x as usize / # => (n = count());",
    "aggregate A (x: u8) until n as usize > # => (n = count());",
    "node A (x: usize) => (); shuffle A by hash(x) into #;",
    "node A (x: usize) => (); shuffle A by range(x, [#]);",
    "node A () => (x: usize); door A -> X; X : [x > #] = drop;",
    "exclusive g (k: usize) => u8; node A (guard g(#)) => ();",
];

fn check(place: &str, number: &str) -> Result<(), String> {
    let source = Source::new("flow.df", &place.replace('#', number));
    Compiler::new().check(&source).map(drop).map_err(|error| error.to_string())
}

#[test]
fn every_place_for_a_number_refuses_a_unit() {
    for place in PLACES {
        for (number, suffix) in [("1k", "k"), ("1min", "min"), ("0x1_Ki", "Ki"), ("1.0s", "s"), ("1.0u8", "u8")] {
            if place.contains(" last ") && ["min", "s"].contains(&suffix) {
                continue;
            }
            let error = check(place, number).unwrap_err();
            assert!(error.contains(&format!("unknown suffix `{suffix}`")), "{error}");
        }
        for number in ["1", "1usize", "0x1_usize"] {
            assert_eq!(check(place, number), Ok(()));
        }
    }
}

#[test]
fn a_whole_number_has_to_suit_its_suffix() {
    for place in [0, 1, 2, 4, 5, 6, 7, 8, 10, 14].map(|index| PLACES[index]) {
        for (number, reason) in [
            ("1f32", "`f32` makes this a float"),
            ("5f64", "`f64` makes this a float"),
            ("256u8", "256 does not fit in `u8`"),
            ("0x80i8", "128 does not fit in `i8`"),
            ("4_294_967_296u32", "4294967296 does not fit in `u32`"),
        ] {
            let error = check(place, number).unwrap_err();
            assert!(error.contains(reason), "{error}");
        }
    }
    for number in ["255u8", "127i8", "4_294_967_295u32", "0x1f32"] {
        assert_eq!(check(PLACES[0], number), Ok(()));
    }
}

#[test]
fn a_bound_can_be_negative_or_a_float() {
    let bounds = |key: &str, list| check(&format!("node A (x: {key}) => (); shuffle A by range(x, [#]);"), list);
    assert_eq!(bounds("i8", "-128i8, 127i8"), Ok(()));
    assert_eq!(bounds("f32", "-1f32, 2f32, 3"), Ok(()));
    assert!(bounds("i64", "-129i8").unwrap_err().contains("-129 does not fit in `i8`"));
    assert!(bounds("i64", "-1u8").unwrap_err().contains("-1 does not fit in `u8`"));
    assert!(bounds("u32", "1f32").unwrap_err().contains("no bound for a key of type `u32`"));
}

#[test]
fn only_a_guard_takes_the_suffixes_of_c() {
    assert_eq!(check(PLACES[17], "1UL"), Ok(()));
    assert!(check(PLACES[0], "1UL").unwrap_err().contains("unknown suffix `UL`"));
}

#[test]
fn a_typed_constant_is_a_bound_but_only_a_usize_is_a_length() {
    let bound =
        |key, value| check(&format!("const B: {key} = #; node A (x: {key}) => (); shuffle A by range(x, [B]);"), value);
    assert_eq!([bound("i64", "-5"), bound("f32", "0.5"), bound("&'static str", "\"m\"")], [Ok(()), Ok(()), Ok(())]);
    let length = |ty| check("const N: # = 4; node A (x: [u8; N]) => ();", ty);
    assert_eq!(length("usize"), Ok(()));
    assert!(length("u32").unwrap_err().contains("a length is a `usize`, but `N` is a `u32`"));
}
