//! What the tools make of bodies, instances and imports, outside any crate.

use crate::Folder;

pub const FLOW: &str = "import dfc_std::io;

node Scale<T: Copy + std::ops::Mul<Output = T>> (x: T, param gain: T) => (x: T) { x * *gain }
node Twice<T: Clone> (x: T) => (pair: [T; 2]);

node Read = io::Items<f32> where item = x;
node Band[2] = Scale<f32>;
node Both = Twice<f32>;
node Show (pair: [f32; 2], state shown: u64 = 0) => () { *shown += pair.len() as u64 }

source Read -> Band -> Both -> Show;
";

#[test]
fn explain_and_pictures_name_each_instance_and_stubs_leave_bodies_out() {
    let folder = Folder::with_flow(FLOW);
    for call in ["explain flow.df", "graph flow.df --format dot"] {
        let (text, warnings) = folder.dfc(call, 0);
        assert!(["Read", "Band[0]", "Band[1]", "Both"].iter().all(|name| text.contains(name)), "{text}");
        assert_eq!(warnings, "");
    }
    let stubs = folder.dfc("stubs flow.df", 0).0;
    assert!(
        stubs.contains("fn twice<T: Clone>(&self, x: T) -> [T; 2]") && stubs.matches("fn ").count() == 1,
        "{stubs}"
    );
}

#[test]
fn the_formatter_lays_out_all_but_the_inside_of_a_body() {
    let messy = "import  dfc_std :: { io,csv } ;flow <'a, R: Read> ;
node  A <T: Copy, const N> ( x:T , param  p:u8=1+2 )=>( x:T ){  x  }
node  B [2]=A < u8,3 > where in  x=y,p=4 ; exit  E(x:u8);B[0]->E;";
    let tidy = "import dfc_std::{io, csv};
flow<'a, R: Read>;
node A<T: Copy, const N> (x: T, param p: u8 = 1 + 2) => (x: T) {  x  }
node B[2] = A<u8, 3> where in x = y, p = 4;
exit E (x: u8);
B[0] -> E;
";
    assert_eq!(dfc::tools::format("", messy).unwrap(), tidy);
}

#[test]
fn all_workers_fire_a_divisible_source_unless_the_flow_needs_it_in_a_feeder() {
    let flow = "import dfc_std::io; node Read = io::TextLines;
        node Parse (line: &str) => (x: i32, word: Word<'_>, ..) ! E; handle error Parse -> stop;
        aggregate Sums (x: i32) by x => (total = sum(x)); source Read -> Parse -> Next;";
    for (more, kinds, obstacle) in [
        ("Next = Sums;", "feeder parallel", None),
        ("Next = Sums; handle error Read -> stop;", "feeder parallel", None),
        ("Next = Sums; handle error Read -> drop;", "feeder parallel", Some("it has a handler")),
        ("Next = Sums; handle error Sums -> drop;", "feeder parallel partitioned", None),
        ("Next = Sums & Use; node Use (line: &str) => ();", "feeder parallel ordered", None),
        ("Next = Sums & Use; node Use (word: Word<'_>) => ();", "feeder parallel ordered", None),
        (
            "Next = Sums & (Own -> View -> Use); node Own (x: i32) => (own: Own); node View (own: &Own) => (view: View<'_>);
            node Use (view: View<'_>) => ();",
            "feeder parallel ordered",
            Some("`View` would then have to run in order"),
        ),
    ] {
        let text = Folder::with_flow(format!("{flow}{more}")).dfc("explain --threads --json flow.df", 0).0;
        let stages = serde_json::from_str::<serde_json::Value>(&text).unwrap()["stages"].take();
        let found: Vec<_> = stages.as_array().unwrap().iter().map(|it| it["kind"].as_str().unwrap()).collect();
        assert_eq!(found.join(" "), kinds, "{more}");
assert!(text.contains(obstacle.unwrap_or("Read's pieces")), "{text}");
    }
    let borrowing =
        "flow<'a>; node divisible Next (state rest: Rest<'a>) => (x: u8) { rest.all() } source Next -> drop;";
    for (flow, has_pieces) in [(borrowing.to_owned(), false), (borrowing.replace("Rest<'a>", "Rest"), true)] {
        assert_eq!(Folder::with_flow(flow).dfc("explain --threads flow.df", 0).0.contains("Next's pieces"), has_pieces);
    }
}
