//! The table against the catalogue, and against itself.

use milkwood::primitives::{Descriptor, Kind, Role, Table, Unavailable};

pub struct Row {
    pub name: &'static str,
    pub parameters: &'static str,
    pub results: &'static str,
    attributes: &'static str,
    pub tier: &'static str,
}

pub fn catalogue() -> impl Iterator<Item = Row> {
    include_str!("../../oracle/catalogue.tsv").lines().skip(1).map(|line| {
        let columns: Vec<_> = line.split('\t').collect();
        let [name, parameters, results, attributes, tier] = columns[..] else { panic!("{line}") };
        Row { name: name.trim_start_matches("primitive-"), parameters, results, attributes, tier }
    })
}

fn is_offered(row: &Row) -> bool {
    row.tier == "core" || row.tier == "thread"
}

fn spelt(kinds: impl Iterator<Item = Kind>) -> String {
    kinds.map(Kind::name).collect::<Vec<_>>().join(" ")
}

#[test]
fn has_the_signatures_and_attributes_of_the_catalogue() {
    let table = Table::standard();
    assert_eq!(catalogue().filter(is_offered).count(), 258 + 40);
    for row in catalogue().filter(is_offered) {
        let name = row.name;
        let primitive = &table[table.find(name).unwrap_or_else(|| panic!("{name} is missing"))];
        let parameters = primitive.parameters.iter().map(|&(_, kind)| kind);
        assert_eq!(spelt(parameters), row.parameters, "{name}");
        assert_eq!(spelt(primitive.results.iter().copied()), row.results, "{name}");

        let absences = ["side-effecting", "stateful", "indefinite-extent"];
        let expected = row.attributes.split(' ').filter(|word| !absences.contains(word));
        let actual = primitive.attributes.names().filter(|&word| word != "unchecked");
        assert_eq!(actual.collect::<Vec<_>>(), expected.collect::<Vec<_>>(), "{name}");
    }
}

#[test]
fn explains_every_row_that_it_lacks() {
    let table = Table::standard();
    for row in catalogue() {
        let tier = Unavailable::named(row.name).map(|reason| match reason {
            Unavailable::Replaced(_) => "internal",
            Unavailable::Dropped(_) => "dropped",
        });
        assert_eq!(tier, table.find(row.name).is_none().then_some(row.tier), "{}", row.name);
    }
    assert_eq!(Unavailable::named("machine-word-ad"), None);
    assert_eq!(Unavailable::named("mps-park").unwrap().to_string(), "it serves the MPS collector");
}

fn is_object(primitive: &Descriptor, index: u8) -> bool {
    matches!(primitive.parameters.get(usize::from(index)), Some((_, Kind::Object)))
}

#[test]
fn roles_and_classes_fit_their_signatures() {
    for (_, primitive) in Table::standard().iter() {
        let (attributes, one_object) = (primitive.attributes, primitive.results == [Kind::Object]);
        let fits = match primitive.role {
            Role::Reads { from } => is_object(primitive, from) && one_object,
            Role::Writes { into, value: other } | Role::Copies { into, from: other } => {
                is_object(primitive, into) && is_object(primitive, other) && !attributes.may_drop()
            }
            Role::Exposes { object } => is_object(primitive, object),
            Role::Boxes(class) => primitive.result_classes == [class],
            Role::Unboxes(_) => is_object(primitive, 0) && attributes.unchecked,
            _ => true,
        };
        assert!(fits, "the role of {}", primitive.name);
        let classes = primitive.result_classes;
        assert!(classes.is_empty() || one_object, "the classes of {}", primitive.name);
        assert!(!classes.iter().any(|class| class.is_abstract()), "{}", primitive.name);
        assert!(!(attributes.can_signal && attributes.side_effect_free), "{}", primitive.name);
    }
}
