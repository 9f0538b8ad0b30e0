//! `halofield devices`: what can compute here, and which rank would take what.

use halofield::{Adapter, Context, Device, Result};
use serde_json::{Value, json};

use crate::options::Options;
use crate::phases::Phases;
use crate::summary::{self, Outcome};
use halofield_simulation::notation::counted;

pub(crate) fn run(context: &Context, options: &Options, phases: &mut Phases) -> Result<Outcome> {
    summary::check_files(context, options, &[], &[])?;
    let adapters = phases.time(context, "survey", || Ok(Device::adapters()))?;
    // Each rank speaks for itself, since nodes may differ.
    let choices = context.communicator().all_gather(choice(context, &adapters).as_bytes())?;
    let choices: Vec<_> = choices.iter().map(|line| String::from_utf8_lossy(line)).collect();

    let mut lines = vec![format!("cpu: {}; f64 yes, i64 atomics yes", std::env::consts::ARCH)];
    lines.extend(adapters.iter().enumerate().map(|(number, adapter)| describe(number, adapter)));
    if adapters.is_empty() {
        lines.push(format!("gpu: none; {}", remedy()));
    }
    Ok(Outcome {
        command: "devices",
        own_summary: None,
        files: Vec::new(),
        settings: json!({}),
        results: json!({ "adapters": adapters.iter().map(to_json).collect::<Vec<_>>() }),
        report: format!("{}\n\n{}", lines.join("\n"), choices.join("\n")),
    })
}

/// The ranks of a node take its preferred adapters in turn, as [`Device::gpu`] says.
fn choice(context: &Context, adapters: &[Adapter]) -> String {
    let preferred = adapters.iter().enumerate().filter(|(_, adapter)| adapter.is_preferred);
    let gpu = match preferred.cycle().nth(context.rank_on_node()) {
        Some((number, adapter)) => format!("gpu {number}, {}", adapter.name),
        None => "no gpu".into(),
    };
    let threads = counted(context.device().threads(), "thread");
    format!("rank {}: {threads} of the cpu, or {gpu}", context.rank())
}

fn describe(number: usize, adapter: &Adapter) -> String {
    let answer = |can| if can { "yes" } else { "no" };
    format!(
        "gpu {number}: {}, through {}{}; f64 {}, i64 atomics {}, arrays up to {} MiB",
        adapter.name,
        adapter.interface,
        if adapter.is_software { ", in software" } else { "" },
        answer(adapter.has_f64),
        answer(adapter.has_i64_atomics),
        adapter.largest_array >> 20,
    )
}

fn to_json(adapter: &Adapter) -> Value {
    json!({
        "name": adapter.name,
        "interface": adapter.interface,
        "software": adapter.is_software,
        "preferred": adapter.is_preferred,
        "f64": adapter.has_f64,
        "i64_atomics": adapter.has_i64_atomics,
        "largest_array_bytes": adapter.largest_array,
    })
}

fn remedy() -> &'static str {
    match (cfg!(feature = "cuda"), cfg!(feature = "gpu")) {
        (true, true) => {
            "CUDA needs NVIDIA's driver and a card that CUDA_VISIBLE_DEVICES does not hide, and \
             wgpu the card's Vulkan driver and the Vulkan loader (libvulkan1 on Debian)"
        }
        (true, false) => {
            "CUDA needs NVIDIA's driver and a card that CUDA_VISIBLE_DEVICES does not hide"
        }
        (false, true) => {
            "install the card's Vulkan driver and the Vulkan loader (libvulkan1 on Debian)"
        }
        (false, false) => "build with `--features cuda` or `--features gpu`",
    }
}
