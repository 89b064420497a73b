//! Which keywords a call may use, and which value each parameter gets.

use alloc::vec::Vec;

/// The keyword parameters of one function.
#[derive(Clone, Copy, Debug)]
pub struct KeywordList<'a, Symbol> {
    /// Those that it names.
    pub symbols: &'a [Symbol],
    /// Whether it ignores others.
    pub allow_others: bool,
}

/// The keywords that a call may use, each once, or `None` if any will do.
///
/// `lists` has an item for the callee, if it takes keywords, and for each of its applicable
/// methods that does.
pub fn allowed_keywords<'a, Symbol: Copy + PartialEq + 'a>(
    lists: impl IntoIterator<Item = KeywordList<'a, Symbol>>,
) -> Option<Vec<Symbol>> {
    let mut allowed = None;
    for list in lists {
        if list.allow_others {
            return None;
        }
        let allowed = allowed.get_or_insert_with(Vec::new);
        for symbol in list.symbols {
            if !allowed.contains(symbol) {
                allowed.push(*symbol);
            }
        }
    }
    allowed
}

/// What is wrong with the keyword arguments of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeywordError<Argument> {
    /// The last keyword has no value.
    Odd,
    /// The leftmost keyword that is not allowed.
    Unknown(Argument),
}

/// Checks the arguments that follow the required ones.
pub fn check_keywords<Argument: Copy>(
    pairs: &[Argument],
    is_allowed: impl Fn(Argument) -> bool,
) -> Result<(), KeywordError<Argument>> {
    if !pairs.len().is_multiple_of(2) {
        return Err(KeywordError::Odd);
    }
    let unknown = pairs.iter().step_by(2).find(|&&keyword| !is_allowed(keyword));
    unknown.map_or(Ok(()), |&keyword| Err(KeywordError::Unknown(keyword)))
}

/// The index in `pairs` of the value for `keyword`. The leftmost wins.
pub fn keyword_value<Argument: PartialEq>(pairs: &[Argument], keyword: &Argument) -> Option<usize> {
    pairs.chunks_exact(2).position(|pair| pair[0] == *keyword).map(|pair| 2 * pair + 1)
}

#[test]
fn a_call_may_use_the_keywords_of_any_list() {
    let strict = |symbols| KeywordList { symbols, allow_others: false };
    let lenient = KeywordList { symbols: &[1], allow_others: true };
    assert_eq!(allowed_keywords::<u8>([]), None);
    assert_eq!(allowed_keywords([strict(&[][..])]), Some(Vec::new()));
    assert_eq!(allowed_keywords([strict(&[3, 1]), strict(&[1, 2])]), Some([3, 1, 2].into()));
    assert_eq!(allowed_keywords([strict(&[3]), lenient]), None);
}

#[test]
fn the_leftmost_keyword_counts_and_a_value_is_no_keyword() {
    assert_eq!(keyword_value(&[1, 2, 2, 5, 2, 6], &2), Some(3));
    assert_eq!(keyword_value(&[1, 2], &2), None);
    assert_eq!(check_keywords(&[1, 9, 1, 9], |it| it == 1), Ok(()));
    assert_eq!(check_keywords(&[1, 9, 7, 9, 8, 9], |it| it == 1), Err(KeywordError::Unknown(7)));
    assert_eq!(check_keywords(&[7], |it| it == 1), Err(KeywordError::Odd));
}
