//! Runs the radio frameworks as programs of their own. benches/radios/README.md says how to get them.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;
use std::time::Duration;

use super::checksum;

/// A name, and a function that gives the checksum of its work and the processor time for that.
pub type Peer = (&'static str, Box<dyn Fn() -> (u64, Duration)>);

/// Each has its name, and the start of its command.
pub struct Peers(Vec<(&'static str, [PathBuf; 2])>);

impl Peers {
    /// Those that are there.
    pub fn find() -> Option<Self> {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("radios");
        let (program, python) = (
            folder.join("target/release/radios"),
            PathBuf::from(std::env::var_os("GNURADIO_PYTHON").unwrap_or("python3".into())),
        );
        let has_gnuradio =
            Command::new(&python).args(["-c", "import gnuradio"]).output().is_ok_and(|it| it.status.success());
        let rust = [("FutureSDR", "futuresdr"), ("rustradio", "rustradio")]
            .map(|(name, word)| program.exists().then(|| (name, [program.clone(), word.into()])));
        let all: Vec<_> = rust
            .into_iter()
            .chain([has_gnuradio.then(|| ("GNU Radio", [python, folder.join("gnu_radio.py")]))])
            .flatten()
            .collect();
        if all.len() < 3 {
            println!("\nSome radio frameworks are left out: see benches/radios/README.md");
        }
        (!all.is_empty()).then_some(Self(all))
    }

    /// Each peer loads the files `samples` and `taps` of a folder, runs, writes the file `out`, and prints its time in seconds.
    pub fn prepare(&self, workload: &str, samples: &[f32], taps: &[f32]) -> Vec<Peer> {
        let folder = Rc::new(tempfile::tempdir().expect("a folder is made"));
        for (name, numbers) in [("samples", samples), ("taps", taps)] {
            std::fs::write(folder.path().join(name), bytemuck::cast_slice(numbers)).expect("it is written");
        }
        let peer = |(name, [program, first]): (&'static str, [PathBuf; 2])| -> Peer {
            let (folder, workload) = (folder.clone(), workload.to_owned());
            let run = move || {
                // On one core, its threads do not spend time on handing data to another.
                let output = Command::new("taskset")
                    .args(["-c", "0"])
                    .args([&program, &first])
                    .arg(&workload)
                    .arg(folder.path())
                    .output()
                    .expect("it starts");
                assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
                let seconds = String::from_utf8_lossy(&output.stdout)
                    .lines()
                    .last()
                    .and_then(|it| it.parse().ok())
                    .expect("it prints its time");
                let out: Vec<f32> =
                    bytemuck::pod_collect_to_vec(&std::fs::read(folder.path().join("out")).expect("it has written"));
                (checksum(&out), Duration::from_secs_f64(seconds))
            };
            (name, Box::new(run))
        };
        self.0.iter().cloned().map(peer).collect()
    }
}
