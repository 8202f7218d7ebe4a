//! Shorter ways to write a function's name, so that a narrow label keeps the part that tells it from others.

use crate::Surface;

/// The fullest form of `name` that fits in `room`, or else its shortest.
pub fn fitted(name: &str, room: f64, size: f64, surface: &mut dyn Surface) -> String {
    let steps: [fn(&str) -> String; 5] = [
        without_folders,
        |name| emptied(name, '<', '>'),
        |name| emptied(name, '(', ')'),
        |name| with_last_scopes(name, 2),
        |name| with_last_scopes(name, 1),
    ];
    let mut name = name.to_owned();
    for step in steps {
        if surface.text_width(&name, size) <= room {
            break;
        }
        name = step(&name);
    }
    name
}

/// A word with one slash is as likely a name, such as `read/write` or `GET /users`, unless it ends like a file.
fn without_folders(name: &str) -> String {
    let words = name.split_inclusive([' ', '(', ')']).map(|word| match word.rsplit_once(['/', '\\']) {
        Some((folders, last)) if last.contains('.') && !folders.contains(['<', '[']) => last,
        _ => word,
    });
    words.collect()
}

/// Replaces what is between the brackets that directly follow a name: template arguments or parameters.
fn emptied(name: &str, open: char, close: char) -> String {
    let (mut short, mut depth) = (String::new(), 0);
    for character in name.chars() {
        let follows_name = || short.ends_with(|last: char| last.is_alphanumeric() || "_>".contains(last));
        if character == open && (depth > 0 || follows_name() && !short.ends_with("operator")) {
            depth += 1;
        } else if depth == 0 {
            short.push(character);
        } else if character == close {
            depth -= 1;
            if depth == 0 {
                short += if open == '<' { "<…>" } else { "" };
            }
        }
    }
    if depth == 0 { short } else { name.into() }
}

/// Of `a::b::c (file)` or `a.b.c (file)`, the last `kept` parts and what follows them.
fn with_last_scopes(name: &str, kept: usize) -> String {
    let qualified = name.split_once(" (").map_or(name, |(qualified, _)| qualified);
    let separator = if qualified.contains("::") { "::" } else { "." };
    // The dots of a file's name, a version or a sentence part no scopes.
    let last = qualified.rsplit(separator).next().unwrap_or_default();
    let is_scoped = separator == "::"
        || !qualified.contains([' ', '['])
            && last.len() > 3
            && last.starts_with(char::is_alphabetic)
            && !last.contains(':');
    match qualified.rmatch_indices(separator).nth(kept - 1).filter(|_| is_scoped) {
        Some((at, _)) => name[at + separator.len()..].into(),
        None => name.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::recording::Recording;

    #[test]
    fn paths_and_templates_go_before_the_name() {
        let sort = "std::vector<std::pair<int, int> >::push_back(int const&)";
        for (name, characters, expected) in [
            ("load (/srv/app/shop/io.py:12)", 40, "load (/srv/app/shop/io.py:12)"),
            ("load (/srv/app/shop/io.py:12)", 20, "load (io.py:12)"),
            ("torch/nn/module.py(1750): _call_impl", 30, "module.py(1750): _call_impl"),
            (sort, 40, "std::vector<…>::push_back(int const&)"),
            (sort, 30, "std::vector<…>::push_back"),
            (sort, 20, "vector<…>::push_back"),
            (sort, 5, "push_back"),
            ("com.shop.Cart.price(int)", 12, "Cart.price"),
            ("github.com/shop/cart.Price", 12, "cart.Price"),
            ("GET /users/list", 5, "GET /users/list"),
            ("<module> (app.py)", 5, "<module> (app.py)"),
            ("[libc.so.6]", 5, "[libc.so.6]"),
            ("parser.cpp", 5, "parser.cpp"),
            ("a<b", 1, "a<b"),
        ] {
            // A character of this surface is half as wide as its size.
            assert_eq!(fitted(name, characters.into(), 2.0, &mut Recording::default()), expected);
        }
    }
}
