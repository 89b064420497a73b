//! A function that is large enough for parts of it to be outlined.

use milkwood_tests::FileTest;

const STAGES: i64 = 280;

/// A loop goes twice through all the stages. Each has a loop of its own and a way to return, and
/// uses a word and a float of the stage before, and an object from far back. The middle third of them
/// lie within a wind.
pub fn test() -> FileTest {
    let mut text = String::from("class <cell> { @held: word }\nfunc @cleanup() {\n  return\n}\n");
    for stop in [0, 40, 130, STAGES - 1, STAGES] {
        text += &format!("; run: @probe(3, {stop}) => {}\n", expected(3, stop));
    }
    text += "; run: @probe(0, -1) signals division-by-zero
; check: func @probe#
export func @probe(%n: word, %stop: word) -> word {
entry:
  jump again(0, 1)
again(%round: word, %word0: word):
  %float0 = integer-as-double-float %round
  jump stage0\n";
    let wound = STAGES / 3..2 * STAGES / 3;
    for i in 0..STAGES {
        let (next, far) = (i + 1, i / 2);
        let wind = if i == wound.start { "wind @cleanup" } else { "" };
        let unwind = if i == wound.end { "unwind" } else { "" };
        let leave = if wound.contains(&i) { "unwind" } else { "" };
        text += &format!(
            "stage{i}:
  {wind}{unwind}
  %cell{i} = new <cell>(%word{i})
  keep-alive %cell{i}
  jump loop{i}(0, %word{i})
loop{i}(%count{i}: word, %sum{i}: word):
  %tripled{i} = machine-word-multiply-low %sum{i}, 3
  %mixed{i} = machine-word-logxor %tripled{i}, %count{i}
  %small{i} = machine-word-logand %mixed{i}, 65535
  %more{i} = machine-word-add %count{i}, 1
  %goes-on{i} = machine-word-less-than? %more{i}, %n
  if %goes-on{i}, loop{i}(%more{i}, %small{i}), after{i}
after{i}:
  %old{i} = load %cell{far}, @held
  %share{i} = machine-word-divide-quotient %old{i}, %n
  %word{next} = machine-word-add %small{i}, %share{i}
  %float{next} = double-float-add %float{i}, 1.0
  %stops{i} = machine-word-equal? %stop, {i}
  if %stops{i}, leave{i}, stage{next}
leave{i}:
  {leave}
  return %word{next}\n"
        );
    }
    text += &format!(
        "stage{STAGES}:
  %stages = double-float-as-integer %float{STAGES}
  %total = machine-word-add %word{STAGES}, %stages
  switch %round, 0: again(1, %total), else: done
done:
  return %total
}}\n"
    );
    FileTest::new("generated/huge.mw", text)
}

fn expected(n: i64, stop: i64) -> i64 {
    let mut words = vec![1];
    for round in 0..2 {
        for i in 0..STAGES as usize {
            let small = (0..n).fold(words[i], |sum, count| ((sum * 3) ^ count) & 65535);
            words.push(small + words[i / 2] / n);
            if i as i64 == stop {
                return words[i + 1];
            }
        }
        words = vec![words[STAGES as usize] + round + STAGES];
    }
    words[0]
}
