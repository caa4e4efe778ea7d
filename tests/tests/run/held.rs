//! Borrowed fields that wait in a gather, go round a loop, or wait at a join.

use std::vec::IntoIter;

use dfc_runtime::{Splay, Threads};

struct App;

macro_rules! held {
    ($module:ident, $name:literal) => {
        mod $module {
            dfc_runtime::include_flow!($name);

            pub fn flow(lines: &[String]) -> Flow<super::App> {
                let tree = |name: &str, kids| Tree { name: name.to_owned(), kids };
                let trees = vec![tree("a", vec![tree("b", vec![tree("c", vec![])]), tree("d", vec![])])];
                let (rows, tokens, counts, saved, names) = Default::default();
                Flow::new(
                    super::App,
                    State { lines: lines.to_vec().into_iter(), rows, tokens, counts, saved, trees, names },
                )
            }
        }

        impl $module::Nodes for App {
            fn read(&self, lines: &mut IntoIter<String>) -> Option<String> {
                lines.next()
            }
            fn cells<'a>(&'a self, line: &'a str, out: &mut impl Splay<&'a str>) {
                out.extend(line.split(','));
            }
            fn trim<'a>(&'a self, cell: &'a str) -> &'a str {
                cell.trim()
            }
            fn row(&self, line: &str, text: &[&str], rows: &mut Vec<String>) {
                rows.push(format!("{} {}", line.len(), text.join("|")));
            }
            fn begin<'a>(&'a self, line: &'a str) -> &'a str {
                line
            }
            fn lex<'a>(&'a self, rest: &'a str) -> $module::LexOut<'a> {
                let (token, rest) = rest.split_once(' ').unwrap_or((rest, ""));
                $module::LexOut { token, rest }
            }
            fn emit(&self, token: &str, tokens: &mut Vec<String>) {
                tokens.push(token.to_owned());
            }
            fn sentences<'a>(&'a self, line: &'a str, out: &mut impl Splay<&'a str>) {
                out.extend(line.split(", "));
            }
            fn count(&self, token: Vec<&str>, counts: &mut Vec<usize>) {
                counts.push(token.concat().len());
            }
            fn bytes(&self, line: String) -> Vec<u8> {
                line.into_bytes()
            }
            fn shout<'a>(&'a self, image: &'a mut [u8]) -> &'a [u8] {
                image.make_ascii_uppercase();
                image
            }
            fn first(&self, image: &[u8]) -> Option<u8> {
                image.first().copied()
            }
            fn save(&self, loud: &[u8], first: Option<u8>, saved: &mut Vec<String>) {
                saved.push(format!("{} {:?}", loud.escape_ascii(), first.map(char::from)));
            }
            fn load(&self, trees: &mut Vec<$module::Tree>) -> Option<$module::Tree> {
                trees.pop()
            }
            fn root<'a>(&'a self, tree: &'a $module::Tree) -> &'a $module::Tree {
                tree
            }
            fn visit(&self, at: &$module::Tree, names: &mut String) {
                names.push_str(&at.name);
            }
            fn kids<'a>(&'a self, at: &'a $module::Tree, out: &mut impl Splay<&'a $module::Tree>) {
                out.extend(&at.kids);
            }
        }
    };
}

held!(alone, "held");
held!(spread, "held_threads");

#[test]
fn borrows_wait_in_gathers_loops_and_joins() {
    let mut flow = alone::flow(&["ab c, de".to_owned(), String::new()]);
    flow.run().unwrap();
    let state = flow.into_state();
    assert_eq!(state.rows, ["8 ab c|de", "0 "]);
    assert_eq!(state.tokens, ["ab", "c,", "de"]);
    assert_eq!(state.counts, [5, 0]);
    assert_eq!(state.saved, ["AB C, DE Some('a')", " None"]);
    assert_eq!(state.names, "abcd");
}

#[test]
fn threads_and_a_cluster_give_the_same() {
    let lines: Vec<String> = (0..300).map(|line| format!("x{line} y, z {line},, w")).collect();
    let mut alone = alone::flow(&lines);
    alone.run().unwrap();
    let expected = alone.into_state();
    for threads in [Some(Threads::new(1).batch(1)), Some(Threads::new(3).batch(7)), Some(Threads::new(8)), None] {
        let mut flow = spread::flow(&lines);
        let cluster = dfc_runtime::Cluster::new(dfc_tests::free_ports(1).iter().map(u16::to_string), 0);
        if let Some(threads) = threads { flow.run_threads(threads) } else { flow.run_cluster(&cluster) }.unwrap();
        let state = flow.into_state();
        assert_eq!((&state.rows, &state.tokens, &state.counts), (&expected.rows, &expected.tokens, &expected.counts));
        assert_eq!((&state.saved, &state.names), (&expected.saved, &expected.names));
    }
}
