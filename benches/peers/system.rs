//! What Linux knows about a process.

use std::{fs, io, time::Duration};

use anyhow::{Context, Result, ensure};

/// User and system time of all its threads, ended ones too. `/proc` counts only in steps of 10 ms.
pub fn cpu(process: u32) -> Result<Duration> {
    let (mut clock, mut time) = (0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
    // SAFETY: each call only writes to the value that it is given.
    let is_read = unsafe {
        libc::clock_getcpuclockid(process.cast_signed(), &mut clock) == 0
            && libc::clock_gettime(clock, &mut time) == 0
    };
    ensure!(is_read, "cannot read the CPU clock of process {process}");
    Ok(Duration::new(time.tv_sec.try_into()?, time.tv_nsec.try_into()?))
}

/// Resident memory, in bytes.
pub fn memory(process: u32) -> Result<f64> {
    size(&format!("/proc/{process}/smaps_rollup"), "Rss")
}

/// The most that has been resident, in bytes.
pub fn peak_memory(process: u32) -> Result<f64> {
    size(&format!("/proc/{process}/status"), "VmHWM")
}

pub fn reset_peak_memory(process: u32) -> io::Result<()> {
    fs::write(format!("/proc/{process}/clear_refs"), "5")
}

/// Has the kernel refuse it any more memory than this.
pub fn cap_memory(process: u32, bytes: u64) -> io::Result<()> {
    rlimit::prlimit(process.cast_signed(), rlimit::Resource::DATA, Some((bytes, bytes)), None)
}

fn size(file: &str, name: &str) -> Result<f64> {
    Ok(field(file, name)?.trim_end_matches(" kB").parse::<f64>()? * 1024.0)
}

pub fn processor() -> Result<String> {
    field("/proc/cpuinfo", "model name").or_else(|_| field("/proc/cpuinfo", "CPU part"))
}

fn field(file: &str, name: &str) -> Result<String> {
    let text = fs::read_to_string(file)?;
    let value = text.lines().find_map(|line| line.strip_prefix(name)?.split_once(':'));
    Ok(value.with_context(|| format!("{file} has no {name}"))?.1.trim().to_owned())
}

pub fn terminate(process: u32) {
    // SAFETY: it takes no pointers.
    unsafe { libc::kill(process.cast_signed(), libc::SIGTERM) };
}

/// Allows as many open files as may be, here and in every server started later, and returns how many.
pub fn raise_file_limit() -> io::Result<libc::rlim_t> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: each call only uses the value that it is given.
    let is_raised = unsafe {
        libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) == 0 && {
            limit.rlim_cur = limit.rlim_max;
            libc::setrlimit(libc::RLIMIT_NOFILE, &limit) == 0
        }
    };
    if is_raised { Ok(limit.rlim_max) } else { Err(io::Error::last_os_error()) }
}
