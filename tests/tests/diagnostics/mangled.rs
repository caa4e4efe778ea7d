use dfc::{Compiler, Source};

/// Whatever is done to a flow, the answer is Rust or a diagnostic that points into the file.
#[test]
fn mangled_flows_never_panic() {
    let mut paths: Vec<_> = std::fs::read_dir(dfc_tests::workspace().join("tests/flows"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.sort();
    let flows: Vec<String> = paths.iter().map(|path| std::fs::read_to_string(path).unwrap()).collect();
    let rounds = std::env::var("DFC_ROUNDS").map_or(800, |rounds| rounds.parse().unwrap());
    let mut accepted = 0;
    for seed in 0..rounds {
        let mut rng = fastrand::Rng::with_seed(seed);
        let flow = &flows[rng.usize(..flows.len())];
        let mut tokens: Vec<&str> = flow.split_inclusive(|c: char| !c.is_alphanumeric()).collect();
        for _ in 0..rng.u32(1..4) {
            let (one, other) = (rng.usize(..tokens.len()), rng.usize(..tokens.len()));
            match rng.u32(0..4) {
                0 => drop(tokens.remove(one)),
                1 => tokens.swap(one, other),
                2 => tokens[one] = tokens[other],
                _ => tokens.insert(one, ["é", "\"", "'", "<", "&", "..", "drop ", "0", "r#", "\n"][other % 10]),
            }
        }
        let text = tokens.concat();
        let outcome = std::panic::catch_unwind(|| {
            Compiler::new().to_rust(&Source::new("flow.df", &text)).map_err(|error| error.to_string())
        });
        match outcome.unwrap_or_else(|_| panic!("seed {seed}:\n{text}")) {
            Ok(_) => accepted += 1,
            Err(message) => assert!(message.contains("--> flow.df"), "seed {seed}: {message}"),
        }
    }
    assert!(accepted > rounds / 50, "the later passes saw only {accepted} flows");
}
