//! Hands PTX to the driver, which keeps the machine code on disk for the next run.

use std::ffi::{CStr, CString, c_int};
use std::sync::Arc;

use super::api::Handle;
use super::card::Card;
use super::ptx::{self, Ptx};
use crate::dispatch::driver::ShaderSource;
use crate::error::{Result, lock};

/// The values of `CUjit_option` for the buffer of errors, and for its size.
const ERROR_LOG: [c_int; 2] = [5, 6];

/// `CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES`, which is 48 KiB unless it is raised.
const MOST_SHARED_BYTES: c_int = 8;

/// What a launch needs of a function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Code {
    pub(super) handle: Handle,
    pub(super) threads: u32,
    pub(super) shared_bytes: u32,
}

pub(super) struct Function {
    pub(super) code: Code,
    pub(super) is_read_only: Vec<bool>,
    pub(super) words: usize,
    pub(super) has_words_in_memory: bool,
}

impl Card {
    pub(super) fn compile(&self, source: &ShaderSource) -> Result<Arc<Function>> {
        let print = &|| ptx::print(source);
        self.function(source.wgsl, print, source.is_read_only, source.parameter_bytes / 8)
    }

    /// That of the function `name` in PTX that was not printed from a shader.
    pub(super) fn written_code(&self, text: &str, name: &str, threads: u32) -> Result<Code> {
        let ptx = || {
            let [text, name] = [text, name].map(String::from);
            Ok(Ptx { text, name, threads, shared_bytes: 0, has_words_in_memory: false })
        };
        Ok(self.function(text, &ptx, &[], 0)?.code)
    }

    /// The function that is kept under `key`, or else the one that `print` gives.
    fn function(
        &self,
        key: &str,
        print: &dyn Fn() -> Result<Ptx>,
        is_read_only: &[bool],
        words: usize,
    ) -> Result<Arc<Function>> {
        // Held throughout, since ranks that are threads ask for the same shader at the same time.
        let mut functions = lock(&self.functions);
        if let Some(known) = functions.get(key) {
            return Ok(Arc::clone(known));
        }
        let ptx = print()?;
        let function = Arc::new(Function {
            code: self.load(&ptx)?,
            is_read_only: is_read_only.into(),
            words,
            has_words_in_memory: ptx.has_words_in_memory,
        });
        functions.insert(key.into(), Arc::clone(&function));
        Ok(function)
    }

    fn load(&self, &Ptx { ref text, ref name, threads, shared_bytes, .. }: &Ptx) -> Result<Code> {
        let api = self.enter();
        let [text, name] =
            [text, name].map(|x| CString::new(&x[..]).expect("PTX has no zero byte"));
        let mut log = [0u8; 1024];
        let mut options = [log.as_mut_ptr().expose_provenance(), log.len() - 1];
        // SAFETY: the text ends in a zero, and the options describe a buffer that outlives the call.
        let module = api.get(|module| unsafe {
            (api.load_module)(module, text.as_ptr(), 2, ERROR_LOG.as_ptr(), options.as_mut_ptr())
        });
        let module = module.map_err(|cause| {
            let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
            if log.is_empty() { cause } else { cause.context(log.trim_end()) }
        })?;
        // SAFETY: the module is loaded, and the name ends in a zero.
        unsafe {
            let handle =
                api.get(|function| (api.find_function)(function, module, name.as_ptr()))?;
            api.check((api.set_function_attribute)(
                handle,
                MOST_SHARED_BYTES,
                shared_bytes as c_int,
            ))?;
            Ok(Code { handle, threads, shared_bytes })
        }
    }
}
