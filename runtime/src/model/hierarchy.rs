//! Orders of classes, on class ids, for the compiler and for classes made at run time.

use alloc::{collections::BTreeMap, vec, vec::Vec};

/// The C3 precedence list of `class`, itself first, or `None` if its superclasses disagree.
/// `precedence` gives the list of each `direct` superclass.
pub fn linearise<'a>(
    class: u32,
    direct: &'a [u32],
    precedence: impl Fn(u32) -> &'a [u32],
) -> Option<Vec<u32>> {
    let mut order = vec![class];
    if let [only] = *direct {
        order.extend_from_slice(precedence(only));
        return Some(order);
    }
    let mut lists: Vec<&[u32]> = direct.iter().map(|&parent| precedence(parent)).collect();
    lists.push(direct);
    // A class may go next once no list has anything before it.
    let mut blocked = BTreeMap::<u32, usize>::new();
    for &later in lists.iter().flat_map(|list| list.iter().skip(1)) {
        *blocked.entry(later).or_default() += 1;
    }
    while lists.iter().any(|list| !list.is_empty()) {
        let mut heads = lists.iter().filter_map(|list| list.first().copied());
        let next = heads.find(|head| blocked.get(head).is_none_or(|&count| count == 0))?;
        order.push(next);
        for list in lists.iter_mut().filter(|list| list.first() == Some(&next)) {
            *list = &list[1..];
            if let Some(count) = list.first().and_then(|head| blocked.get_mut(head)) {
                *count -= 1;
            }
        }
    }
    Some(order)
}

/// The classes whose slots an instance holds, in storage order. `own` is the class itself if it
/// adds slots, and `owners` gives this list for each `direct` superclass. The first superclass
/// comes first and whole, so a slot moves only under multiple inheritance.
pub fn slot_owners<'a>(
    own: Option<u32>,
    direct: &[u32],
    owners: impl Fn(u32) -> &'a [u32],
) -> Vec<u32> {
    let mut order = direct.first().map_or_else(Vec::new, |&first| owners(first).to_vec());
    for &owner in direct.iter().skip(1).flat_map(|&parent| owners(parent)) {
        if !order.contains(&owner) {
            order.push(owner);
        }
    }
    order.extend(own);
    order
}
