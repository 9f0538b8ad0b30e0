// Only the first fault since the host last looked is kept.
fn fail(cause: u32, index: array<i64, AXES>) {
    if atomicExchange(&fault.claimed, 1u) == 0u {
        fault.ticket = ticket();
        fault.cause = cause;
        fault.index = index;
        fault.at = at;
    }
}
