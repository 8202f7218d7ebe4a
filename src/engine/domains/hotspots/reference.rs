//! Where an instruction is explained in public.

use tracedrop_symbols::Architecture;

/// Instructions that share a page with their kin, as (prefix, page).
const X86_FAMILIES: [(&str, &str); 4] = [("cmov", "cmovcc"), ("set", "setcc"), ("fcmov", "fcmovcc"), ("j", "jcc")];
const X86_SHARED_PAGES: [&str; 11] = [
    "sal:sar:shl:shr",
    "rcl:rcr:rol:ror",
    "movsx:movsxd",
    "movd:movq",
    "cwd:cdq:cqo",
    "cbw:cwde:cdqe",
    "movdqa:vmovdqa32:vmovdqa64",
    "movdqu:vmovdqu8:vmovdqu16:vmovdqu32:vmovdqu64",
    "paddb:paddw:paddd:paddq",
    "pcmpeqb:pcmpeqw:pcmpeqd",
    "sarx:shlx:shrx",
];
/// Those that start with a `v` of their own. Any other `v` marks the AVX form of an older instruction.
const X86_AVX_ONLY: [&str; 18] = [
    "vbroadcast",
    "vpbroadcast",
    "vperm",
    "vextractf",
    "vextracti",
    "vinsertf",
    "vinserti",
    "vf",
    "vgather",
    "vpgather",
    "vmaskmov",
    "vpmaskmov",
    "vzero",
    "vpternlog",
    "vpsllv",
    "vpsrlv",
    "vpsrav",
    "vpblendd",
];

/// `mnemonic` is in lower case.
pub(super) fn reference(architecture: Architecture, mnemonic: &str) -> String {
    let name: String = mnemonic.chars().take_while(char::is_ascii_alphanumeric).collect();
    match architecture {
        Architecture::AArch64 => format!("https://developer.arm.com/search#q=A64%20{}", name.to_uppercase()),
        Architecture::X86_64 => {
            let family = X86_FAMILIES.iter().find(|(prefix, _)| name.starts_with(prefix) && name != "jmp");
            let older = name.strip_prefix('v').filter(|_| !X86_AVX_ONLY.iter().any(|own| name.starts_with(own)));
            let name = family.map(|(_, page)| *page).or(older).unwrap_or(&name);
            let shared = X86_SHARED_PAGES.into_iter().find(|page| page.split(':').any(|part| part == name));
            format!("https://www.felixcloutier.com/x86/{}", shared.unwrap_or(name))
        }
    }
}
