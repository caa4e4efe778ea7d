//! OFlux's spellings, and names that could clash with Rust's or with generated ones.

use dfc_runtime::{Error, Splay};
use dfc_tests::Log;

mod oflux {
    dfc_runtime::include_flow!("oflux");
}

impl oflux::Nodes for Log {
    fn lookup(&self, r#type: &str, serial: u64, out: &mut impl Splay<oflux::LookupOut>) -> Result<(), Error> {
        if r#type != "fruit" {
            return Err("unknown".into());
        }
        self.add(format!("serial {serial}"));
        out.extend([(1, 9.0), (2, 9.0), (4, 0.5)].map(|(id, field_2)| oflux::LookupOut { id, field_2 }));
        Ok(())
    }

    fn miss(&self, name: &str) {
        self.add(format!("miss {name}"));
    }

    fn even(&self, n: i32, weight: f64) {
        self.add(format!("even {n} {weight}"));
    }

    fn heavy(&self, id: &i32) {
        self.add(format!("heavy {id}"));
    }

    fn rest(&self) {
        self.add("rest");
    }

    fn is_heavy(&self, w: f64) -> bool {
        w > 1.0
    }

    fn is_even(&self, id: i32) -> bool {
        self.add(format!("even? {id}"));
        id % 2 == 0
    }
}

#[test]
fn type_first_fields_match_by_position_and_lists_test_each_field() {
    let mut flow = oflux::Flow::new(Log::default(), oflux::State {});
    flow.push_ask("fruit".into(), 7);
    flow.push_ask("stone".into(), 8);
    assert_eq!(flow.nodes().take(), "serial 7, even? 1, rest, even? 2, heavy 2, even? 4, even 4 0.5, miss stone");
}

mod shadows {
    pub struct Ok;
    pub struct Result(pub u8);
    pub struct Vec;
}

#[allow(dead_code)]
mod names {
    #[derive(Clone, Debug)]
    pub struct Option(pub u8);
    struct Some;
    struct Err;
    struct Stop;

    dfc_runtime::include_flow!("names");
}

impl names::Nodes for Log {
    fn r#type(&self, r#type: u8, events: u8, lent: u8) -> names::TypeOut {
        names::TypeOut { r#gen: r#type + events, out: shadows::Result(lent), source: shadows::Vec }
    }

    fn run(
        &self,
        r#gen: u8,
        given: &shadows::Result,
        _: &mut u8,
        _: &mut u8,
        out: &mut impl Splay<names::RunOut>,
    ) -> Result<(), shadows::Ok> {
        out.push(names::RunOut { items: r#gen, failure: given.0 });
        Ok(())
    }

    fn clone(&self, items: u8, failure: u8) -> names::CloneOut {
        names::CloneOut {
            outcome: names::Events { r#match: [items; 2] },
            Größe: names::Memory { Größe: names::Option(failure) },
        }
    }

    fn 出力(&self, outcome: names::Events, size: &names::Memory, memory: &mut u8) {
        *memory = outcome.r#match[1] * size.Größe.0;
    }

    fn source(&self) {
        self.add("source");
    }
}

#[test]
fn any_name_works() {
    let mut flow = names::Flow::new(Log::default(), names::State { nodes: 0, state: 0, memory: 0 });
    flow.push_type(1, 2, 5);
    assert_eq!((flow.state().memory, flow.nodes().take().as_str()), (15, "source"));
}
