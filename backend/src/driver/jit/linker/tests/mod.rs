//! Links a program that checks its own relocations for each architecture, and runs it.

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod packing;

use super::{
    Imports,
    layout::{Draft, Layout},
    link,
    memory::Mapping,
    relocate,
};
use crate::{Architecture, Error, Level, Options, Target, driver::link::toolchain::Clang};
use object::{Endianness, elf, write::elf as out};
use std::fs;

const PAGE: u64 = 0x1_0000;
/// One address fits 32 bits, and the other is beyond the reach of any call from there.
const NEAR: u64 = 0x1234_0000;
const FAR: u64 = 0x12_3456_0000;

fn assemble(target: Target, text: &str) -> Vec<u8> {
    let file = tempfile::Builder::new().suffix(".s").tempfile().unwrap();
    fs::write(&file, text).unwrap();
    Clang::find(&Options::new(target, Level::O0)).unwrap().compile(file.path()).unwrap()
}

/// The layout of one object with its code on the page after its data, and the size of all.
fn lay_out(architecture: Architecture, object: &[u8]) -> Result<(Layout<'_>, usize), Error> {
    let draft = Draft::new(architecture, &[("it.o", object)])?;
    let code_start = draft.data.size.next_multiple_of(draft.code.alignment.max(0x1000));
    let size = code_start + draft.code.size;
    Ok((draft.finish(code_start as u64)?, size))
}

fn image((layout, size): &(Layout, usize), imports: &Imports, base: u64) -> Result<Mapping, Error> {
    let mut image = Mapping::new(*size)?;
    let (data, code) = image.bytes().split_at_mut(layout.code_start as usize);
    relocate::write(layout, imports, base, data, code).map(|_| image)
}

/// A program that has nothing but these bytes at these addresses.
fn executable(machine: u16, entry: u64, images: &[(u64, Vec<u8>)]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut file = out::Writer::new(Endianness::Little, true, &mut bytes);
    file.reserve_file_header();
    file.reserve_program_headers(images.len() as u32);
    let offsets =
        Vec::from_iter(images.iter().map(|(_, it)| file.reserve(it.len(), PAGE as usize)));
    let (os_abi, abi_version, e_flags, e_type) = (0, 0, 0, elf::ET_EXEC);
    let header = out::FileHeader {
        os_abi,
        abi_version,
        e_type,
        e_machine: machine,
        e_entry: entry,
        e_flags,
    };
    file.write_file_header(&header).unwrap();
    for ((address, image), offset) in images.iter().zip(offsets) {
        file.write_program_header(&out::ProgramHeader {
            p_type: elf::PT_LOAD,
            p_flags: elf::PF_R | elf::PF_W | elf::PF_X,
            p_offset: offset as u64,
            p_vaddr: *address,
            p_paddr: *address,
            p_filesz: image.len() as u64,
            p_memsz: image.len() as u64,
            p_align: PAGE,
        });
    }
    for (_, image) in images {
        file.write_align(PAGE as usize);
        file.write(image);
    }
    bytes
}

fn run(target: Target, program: &str, load_seven: &str) {
    let distant = format!(".globl far, far_word\nfar: {load_seven}\nret\n.data\nfar_word: .quad 9");
    let objects = [program, &distant].map(|text| assemble(target, text));
    let [near, far] =
        objects.each_ref().map(|object| lay_out(target.architecture(), object).unwrap());
    let imports = Imports::from_iter(far.0.globals().map(|(name, at)| (name, at.address(FAR))));
    let images = [(NEAR, &near), (FAR, &far)]
        .map(|(at, it)| (at, image(it, &imports, at).unwrap().bytes().to_vec()));
    let entry = near.0.global("start").unwrap().address(NEAR);

    let folder = tempfile::tempdir().unwrap();
    let (path, bytes) =
        (folder.path().join("test"), executable(near.0.machine.number, entry, &images));
    crate::driver::emit::output::write(&path, &bytes, true).unwrap();
    assert_eq!(target.command(path).unwrap().status().unwrap().code(), Some(0));
}

#[test]
fn x86_64_relocations_reach_their_targets() {
    run(Target::X86_64_LINUX, include_str!("x86_64.s"), "mov $7, %eax");
}

#[test]
fn aarch64_relocations_reach_their_targets() {
    run("aarch64-linux-gnu".parse().unwrap(), include_str!("aarch64.s"), "mov x0, 7");
}

#[test]
fn riscv64_relocations_reach_their_targets() {
    run("riscv64-linux-gnu".parse().unwrap(), include_str!("riscv64.s"), "li a0, 7");
}

/// Links for x86-64 into this process, and returns the word at `x` with its address.
fn word_at_x(texts: &[&str]) -> Result<(u64, usize), Error> {
    let target = Target::X86_64_LINUX;
    let objects = Vec::from_iter(texts.iter().map(|text| assemble(target, text)));
    let objects = Vec::from_iter(objects.iter().map(|bytes| ("it.o", &bytes[..])));
    let linked = link(target.architecture(), &objects, &Imports::from_iter([("far", 8)]))?;
    let (_, address) = linked.exports().find(|&(name, _)| name == "x").unwrap();
    // SAFETY: the image is alive, and each text gives `x` a word.
    Ok((unsafe { *(address as *const u64) }, address))
}

#[test]
fn the_strongest_definition_wins() {
    let [weak, strong] = [".weak x\nx: .quad 1", ".globl x\nx: .quad 2"];
    let common = ".comm x, 8, 8";
    for (texts, word) in
        [([weak, strong], 2), ([strong, weak], 2), ([weak, common], 0), ([common, strong], 2)]
    {
        assert_eq!(word_at_x(&texts).unwrap().0, word, "{texts:?}");
    }
    let twice = word_at_x(&[strong, strong]).unwrap_err();
    assert_eq!(twice.to_string(), "cannot link in memory:\n`x` is defined twice");
}

#[test]
fn a_section_can_be_aligned_beyond_a_page() {
    let (word, address) = word_at_x(&[".data\n.balign 1 << 20\n.globl x\nx: .quad 3"]).unwrap();
    assert_eq!((word, address % (1 << 20)), (3, 0));
}

#[test]
fn what_the_linker_cannot_do_is_named() {
    for (text, what) in [
        (".quad far@SIZE", "an unsupported relocation of type 33 for `far`"),
        (".long far - .", "a relocation of type 2 for `far` that cannot reach it"),
        (".section .both, \"awx\"\nret", "code that can be written to"),
        (".type f, @gnu_indirect_function\nf: ret", "the indirect function `f`"),
    ] {
        let Err(Error::NeedsLinking(message)) = word_at_x(&[text]) else { panic!("{text}") };
        assert!(message.starts_with(&format!("it.o, which has {what}")), "{message}");
    }
}

#[test]
fn a_damaged_object_is_linked_or_refused() {
    let target = Target::X86_64_LINUX;
    let object = assemble(target, include_str!("x86_64.s"));
    let imports = Imports::from_iter([("far", FAR), ("far_word", FAR)]);
    let write = |architecture, object: &[u8]| {
        image(&lay_out(architecture, object)?, &imports, NEAR).map(drop)
    };
    write(target.architecture(), &object).unwrap();
    write(Architecture::AArch64, &object).unwrap_err();
    let is_refused = |&(index, byte): &(usize, u8)| {
        let mut object = object.clone();
        object[index] = byte;
        write(target.architecture(), &object).is_err()
    };
    let changes = (0..object.len()).flat_map(|index| [(index, 1), (index, 0xff)]);
    assert!(changes.filter(is_refused).count() > 100);
}
