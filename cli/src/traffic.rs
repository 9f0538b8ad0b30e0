//! What the ranks have sent in a step.

use halofield::{Context, Result, Traffic};
use halofield_simulation::notation::in_bytes;
use serde_json::{Value, json};

/// The mean over the ranks and so many `steps`, as JSON, and on several ranks as a line. Collective.
pub(crate) fn of_a_step(
    context: &Context,
    own: Traffic,
    steps: u64,
) -> Result<(Value, Option<String>)> {
    let own = [own.messages, own.reductions, own.device_to_device, own.through_host, own.over_mpi];
    let all = context.communicator().all_reduce_each(&own, |a, b| a + b)?;
    // With no steps these are not finite, which is `null` in JSON.
    let [messages, reductions, direct, staged, over_mpi] =
        std::array::from_fn(|n| all[n] as f64 / (context.ranks() as f64 * steps as f64));
    let line = (context.ranks() > 1 && steps > 0).then(|| {
        let [direct, staged, over_mpi] = [direct, staged, over_mpi].map(in_bytes);
        format!(
            "a rank sent {messages:.2} messages a step: {direct} device to device and {staged} through the \
             host, of which MPI carried {over_mpi}"
        )
    });
    let numbers = json!({
        "messages": messages,
        "reductions": reductions,
        "bytes_device_to_device": direct,
        "bytes_through_host": staged,
        "bytes_over_mpi": over_mpi,
    });
    Ok((numbers, line))
}
