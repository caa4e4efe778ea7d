//! `resample IN.wav OUT.wav` converts mono or stereo sound from 44.1 to 48 kHz.

mod input;
mod output;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use dfc_runtime::Error;

use self::input::Input;
use self::output::Output;

/// One module for each build of the flow. Their traits differ only in `CHANNELS`.
macro_rules! converter {
    ($module:ident, $name:literal) => {
        mod $module {
            use dfc_runtime::Error;
            use resample::filter::Stages;

            use crate::{Input, Output};

            dfc_runtime::include_flow!($name);

            type Frame = [f32; CHANNELS];

            struct App {
                stages: Stages<CHANNELS>,
            }

            impl Nodes for App {
                fn read(&self, input: &mut Input) -> Result<Option<Frame>, Error> {
                    input.frame()
                }

                #[inline(always)]
                fn to88(&self, x: &[Frame; SHARP]) -> [Frame; 2] {
                    self.stages.to_88.apply(x)
                }

                #[inline(always)]
                fn to117(&self, x: &[Frame; GENTLE + 2]) -> [Frame; 4] {
                    self.stages.to_117.apply(x)
                }

                #[inline(always)]
                fn to84(&self, x: &[Frame; GENTLE + 6]) -> [Frame; 5] {
                    self.stages.to_84.apply(x)
                }

                #[inline(always)]
                fn to48(&self, x: &[Frame; GENTLE + 6]) -> [Frame; 4] {
                    self.stages.to_48.apply(x)
                }

                fn write(&self, x: &[Frame], output: &mut Output) -> Result<(), Error> {
                    output.write(x)
                }
            }

            pub fn convert(input: Input, output: Output) -> Result<(), Error> {
                let mut flow = Flow::new(App { stages: Stages::default() }, State { input, output });
                flow.run()?;
                flow.into_state().output.finish()
            }
        }
    };
}

converter!(mono, "mono");
converter!(stereo, "stereo");

fn main() -> ExitCode {
    let paths: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [from, to] = paths.as_slice() else {
        eprintln!("usage: resample IN.wav OUT.wav");
        return ExitCode::from(2);
    };
    if let Err(error) = run(from, to) {
        eprintln!("resample: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn run(from: &Path, to: &Path) -> Result<(), Error> {
    let input = Input::open(from).map_err(|error| format!("cannot read {} as a WAV file: {error}", from.display()))?;
    let convert = match (input.spec.sample_rate, input.spec.channels) {
        (44_100, 1) => mono::convert,
        (44_100, 2) => stereo::convert,
        (rate, channels) => {
            return Err(
                format!("{} has {channels} channels at {rate} Hz, not 1 or 2 at 44100 Hz", from.display()).into()
            );
        }
    };
    let file = File::create_new(to).map_err(|error| format!("cannot create {}: {error}", to.display()))?;
    let result = Output::new(file, &input).and_then(|output| convert(input, output));
    if result.is_err() {
        fs::remove_file(to)?;
    }
    result
}
