//! Running a check on every back end.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use halofield::{Device, Result};

/// Only a hang takes this long.
const TIMEOUT: Duration = Duration::from_secs(120);

pub(crate) fn on_every_device(check: fn(&Device) -> Result<()>) {
    let devices = [
        Ok(Device::serial()),
        Device::cpu(1),
        Device::cpu(4),
        #[cfg(feature = "gpu")]
        Device::gpu(0),
    ];
    for device in devices.map(Result::unwrap) {
        let (name, (sender, outcome)) = (device.to_string(), channel());
        std::thread::spawn(move || sender.send(check(&device)));
        match outcome.recv_timeout(TIMEOUT) {
            Ok(outcome) => outcome.unwrap_or_else(|error| panic!("on {name}: {error}")),
            Err(RecvTimeoutError::Timeout) => panic!("hangs on {name}"),
            Err(RecvTimeoutError::Disconnected) => panic!("panicked on {name}"),
        }
    }
}
