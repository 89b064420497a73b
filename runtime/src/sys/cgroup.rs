//! The memory limit of this process's control group, as cgroups(7) describes it.

use super::memory::read_file;
use alloc::{vec, vec::Vec};

/// The least limit of the group and of those above it, or `usize::MAX`. `root` precedes each path.
pub(crate) fn memory_limit(root: &[u8]) -> usize {
    let read = |folder: &[u8], name: &[u8]| read_file(&[root, folder, name]);
    let (groups, mounts) = (read(b"/proc/self/", b"cgroup"), read(b"/proc/self/", b"mountinfo"));
    let mut least = usize::MAX;
    let mut note = |text: &[u8]| least = least.min(number(text).unwrap_or(usize::MAX));
    for group in split(&groups, b'\n') {
        let mut fields = group.splitn(3, |&byte| byte == b':').skip(1);
        let (Some(controllers), Some(path)) = (fields.next(), fields.next()) else { continue };
        let is_v2 = controllers.is_empty();
        if !is_v2 && !names_memory(controllers) {
            continue;
        }
        for (mount_point, mut below) in split(&mounts, b'\n').filter_map(|it| find(it, is_v2, path))
        {
            loop {
                let folder = [&mount_point, below].concat();
                if is_v2 {
                    note(&read(&folder, b"/memory.max"));
                } else {
                    note(&read(&folder, b"/memory.limit_in_bytes"));
                    // This also counts the groups above those that a container can see.
                    split(&read(&folder, b"/memory.stat"), b'\n')
                        .filter_map(|line| line.strip_prefix(b"hierarchical_memory_limit "))
                        .for_each(&mut note);
                }
                let Some(end) = below.iter().rposition(|&byte| byte == b'/') else { break };
                below = &below[..end];
            }
        }
    }
    least
}

/// If this line of `mountinfo` shows the group at `path`: the mount point, and the way from there.
#[inline(never)]
fn find<'a>(mount: &[u8], is_v2: bool, path: &'a [u8]) -> Option<(Vec<u8>, &'a [u8])> {
    let mut fields = split(mount, b' ');
    let (top, mount_point) = (unescape(fields.nth(3)?), fields.next()?);
    fields.find(|&field| field == b"-")?;
    let (kind, options) = (fields.next()?, fields.nth(1)?);
    let fits = if is_v2 { kind == b"cgroup2" } else { kind == b"cgroup" && names_memory(options) };
    let below = path.strip_prefix(top.strip_suffix(b"/").unwrap_or(&top))?;
    (fits && matches!(below, [] | [b'/', ..])).then(|| (unescape(mount_point), below))
}

fn names_memory(list: &[u8]) -> bool {
    split(list, b',').any(|name| name == b"memory")
}

/// The kernel writes spaces and the like as a backslash and three octal digits.
fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    loop {
        let (byte, rest) = match *text {
            [b'\\', a, b, c, ref rest @ ..] => ((a & 3) << 6 | (b & 7) << 3 | c & 7, rest),
            [byte, ref rest @ ..] => (byte, rest),
            [] => return bytes,
        };
        bytes.push(byte);
        text = rest;
    }
}

/// Not lazy, which keeps this code small.
#[inline(never)]
pub(crate) fn split(text: &[u8], separator: u8) -> vec::IntoIter<&[u8]> {
    Vec::from_iter(text.split(|&byte| byte == separator)).into_iter()
}

/// `None` for `max`, and for what is too large to matter.
#[inline(never)]
pub(crate) fn number(text: &[u8]) -> Option<usize> {
    str::from_utf8(text.trim_ascii()).ok()?.parse().ok()
}

#[cfg(test)]
mod tests {
    extern crate std;
    use std::{fs, os::unix::ffi::OsStrExt};

    const V2: &str = "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n\
        30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 master:1 - cgroup2 cgroup2 rw,nsdelegate\n";

    fn limit(groups: &str, mounts: &str, files: &[(&str, &str)]) -> usize {
        let root = tempfile::tempdir().unwrap();
        let own = [("proc/self/cgroup", groups), ("proc/self/mountinfo", mounts)];
        for (name, text) in own.iter().chain(files) {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        super::memory_limit(root.path().as_os_str().as_bytes())
    }

    #[test]
    fn the_least_of_nested_groups_counts() {
        let files = [
            ("sys/fs/cgroup/a/memory.max", "3000\n"),
            ("sys/fs/cgroup/a/b:c/memory.max", "2000\n"),
            ("sys/fs/cgroup/a/b:c/d/memory.max", "max\n"),
            ("sys/fs/cgroup/a/other/memory.max", "1000\n"),
        ];
        assert_eq!(limit("0::/a/b:c/d\n", V2, &files), 2000);
        assert_eq!(limit("0::/a\n", V2, &files), 3000);
        assert_eq!(limit("0::/\n", V2, &files), usize::MAX);
    }

    #[test]
    fn a_container_sees_its_own_group_at_the_top() {
        assert_eq!(limit("0::/\n", V2, &[("sys/fs/cgroup/memory.max", "4096\n")]), 4096);
        let mounts = "1 0 0:1 /pod/ab /elsewhere rw - cgroup2 none rw\n\
            2 0 0:1 /pod/abc /my\\040groups rw - cgroup2 none rw\n";
        let files = [("elsewhere/memory.max", "1"), ("my groups/job/memory.max", "5000")];
        assert_eq!(limit("0::/pod/abc/job\n", mounts, &files), 5000);
    }

    #[test]
    fn version_one_has_a_hierarchy_for_memory() {
        let groups = "5:cpu,cpuacct:/other\n4:blkio,memory:/docker/x\n1:name=systemd:/\n0::/\n";
        let mounts = "1 0 0:1 / /cpu rw - cgroup cgroup rw,cpu,cpuacct\n\
            2 0 0:2 /docker/x /memory rw - cgroup cgroup rw,blkio,memory\n\
            3 0 0:3 / /unified rw - cgroup2 cgroup2 rw\n";
        let decoy = ("cpu/docker/x/memory.limit_in_bytes", "1\n");
        assert_eq!(
            limit(groups, mounts, &[decoy, ("memory/memory.limit_in_bytes", "7000\n")]),
            7000
        );
        let unlimited = ("memory/memory.limit_in_bytes", "9223372036854771712\n");
        let above = ("memory/memory.stat", "cache 1\nhierarchical_memory_limit 6000\nrss 2\n");
        assert_eq!(limit(groups, mounts, &[unlimited, above]), 6000);
    }

    #[test]
    fn what_is_missing_or_malformed_is_no_limit() {
        assert_eq!(limit("", "", &[]), usize::MAX);
        assert_eq!(limit("0\n0::/a\n", "1 2 3\n1 0 0:1 / /x\\0 rw -\n", &[]), usize::MAX);
        assert_eq!(limit("0::/\n", V2, &[("sys/fs/cgroup/memory.max", "-1\n")]), usize::MAX);
    }
}
