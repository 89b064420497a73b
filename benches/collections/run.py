#!/usr/bin/env python3
"""Time the Dylan prelude's collection functions beside SBCL's, on small and large inputs."""

import argparse
import os
import shlex
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from timing import ROOT, Command, measure, output

SIZES = (8, 100_000)

# Each row gives an integer in Dylan and in Lisp. `v`, `l` and `s` are a vector, a list and a string
# of `n` elements. `t` (`table` in Lisp) has the keys below `n`, and `words` has `n` strings.
OPERATIONS: dict[str, tuple[str, str]] = {
    "map vector": ("map(method (x) x + 1 end, v)[1]", "(aref (map 'vector #'1+ v) 1)"),
    "map list": ("map(method (x) x + 1 end, l)[1]", "(second (mapcar #'1+ l))"),
    "map two": ("map(\\+, v, l)[1]", "(aref (map 'vector #'+ v l) 1)"),
    "reduce vector": ("reduce(max, 0, v)", "(reduce #'max v :initial-value 0)"),
    "reduce list": ("reduce(max, 0, l)", "(reduce #'max l :initial-value 0)"),
    "choose vector": ("choose(even?, v).size", "(length (remove-if-not #'evenp v))"),
    "choose list": ("choose(even?, l).size", "(length (remove-if-not #'evenp l))"),
    "member?": ("if (member?(-1, l)) 1 else 0 end", "(if (member -1 l) 1 0)"),
    "reverse vector": ("reverse(v)[1]", "(aref (reverse v) 1)"),
    "reverse list": ("reverse(l)[1]", "(second (reverse l))"),
    "concatenate vector": ("concatenate(v, v)[1]", "(aref (concatenate 'vector v v) 1)"),
    "concatenate list": ("concatenate(l, l)[1]", "(second (append l l nil))"),
    "concatenate string": ("concatenate(s, s).size", "(length (concatenate 'base-string s s))"),
    "as list": ("as(<list>, v)[1]", "(second (coerce v 'list))"),
    "as vector": ("as(<vector>, l)[1]", "(aref (coerce l 'vector) 1)"),
    "sort vector": ("sort(v)[1]", "(aref (stable-sort (copy-seq v) #'<) 1)"),
    "sort list": ("sort(l)[1]", "(second (stable-sort (copy-list l) #'<))"),
    "sort strings": (
        "sort(words)[1].size",
        "(length (aref (stable-sort (copy-seq words) #'string<) 1))",
    ),
    "remove-duplicates": ("remove-duplicates(l).size", "(length (remove-duplicates l))"),
    "intersection": (
        "intersection(l, reverse(l)).size",
        "(length (intersection l (reverse l)))",
    ),
    "add! stretchy": (
        "reduce(add!, make(<stretchy-vector>), v).size",
        (
            "(let ((a (make-array 0 :adjustable t :fill-pointer 0)))"
            " (loop for x across v do (vector-push-extend x a)) (length a))"
        ),
    ),
    "fill table": (
        "begin let a = make(<table>); for (x in v) a[x] := x end; a.size end",
        (
            "(let ((a (make-hash-table)))"
            " (loop for x across v do (setf (gethash x a) x)) (hash-table-count a))"
        ),
    ),
    "read table": (
        "for (x in v, most = 0 then max(most, t[x])) finally most end",
        "(loop for x across v maximize (gethash x table))",
    ),
    "fill string table": (
        "begin let a = make(<string-table>); for (x in words) a[x] := 1 end; a.size end",
        (
            "(let ((a (make-hash-table :test 'equal)))"
            " (loop for x across words do (setf (gethash x a) 1)) (hash-table-count a))"
        ),
    ),
    "format": (
        'for (x in v, most = 0 then max(most, format-to-string("(%d)", x).size)) finally most end',
        '(loop for x across v maximize (length (format nil "(~D)" x)))',
    ),
}

# Each program takes `n` and a count of elements, and prints its result and its CPU seconds.
DYLAN = """
define c-function clock = "clock" () => (microseconds :: <raw-word>);
define not-inline function operate (v, l, s, t, words) {} end;
begin
  let (n, elements) = apply(values, map(string-to-integer, application-arguments()));
  let (v, t) = values(make(<vector>, size: n, fill: 0), make(<table>));
  for (i from 0 below n) v[i] := modulo(i * i * 31 + i * 7919, n); t[i] := i end;
  let (l, s) = values(as(<list>, v), make(<string>, size: n, fill: 'a'));
  let words = map(method (x) concatenate("word-", integer-to-string(x)) end, v);
  let start = clock();
  for (i from 0 below elements by n, total = 0 then total + operate(v, l, s, t, words))
  finally format-out("%d %de-6\\n", total, clock() - start)
  end
end;
"""
LISP = """
(declaim (optimize (speed 3) (safety 1) (debug 0)) (sb-ext:muffle-conditions sb-ext:compiler-note))
(defun operate (v l s table words) (declare (ignorable v l s table words)) {})
(destructuring-bind (n elements) (mapcar #'parse-integer (rest sb-ext:*posix-argv*))
  (let* ((l (loop for i below n collect (mod (+ (* i i 31) (* i 7919)) n)))
         (v (coerce l 'vector))
         (s (make-string n :initial-element #\\a :element-type 'base-char))
         (words (map 'vector (lambda (x) (format nil "word-~D" x)) v))
         (table (make-hash-table)))
    (dotimes (i n) (setf (gethash i table) i))
    (let* ((start (get-internal-run-time))
           (total (loop for i below elements by n sum (operate v l s table words))))
      (format t "~D ~De-6~%" total (- (get-internal-run-time) start)))))
"""


def build(name: str, compiler: str, scratch: Path) -> dict[str, Command]:
    dylan, lisp, program = scratch / "a.dylan", scratch / "a.lisp", scratch / "a"
    dylan.write_text(DYLAN.format(OPERATIONS[name][0]))
    lisp.write_text(LISP.format(OPERATIONS[name][1]))
    output([*shlex.split(compiler), "build", dylan, "-o", program])
    return {"ours": [program], "sbcl": [os.environ.get("SBCL") or "sbcl", "--script", lisp]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", default=str(ROOT / "target/release/mwdylan"), metavar="CMD")
    parser.add_argument("--elements", type=int, default=10_000_000, help="default: %(default)s")
    parser.add_argument("--runs", type=int, default=3, metavar="N", help="default: %(default)s")
    parser.add_argument("words", nargs="*", metavar="WORD", help="only the rows that have one")
    args = parser.parse_args()
    names = [name for name in OPERATIONS if any(word in name for word in args.words or [""])]
    if not names:
        parser.error("no row has such a word")

    print(f"{'ns per element':20}" + "".join(f"{f'n = {n}':>14}{'sbcl':>8}" for n in SIZES))
    ratios = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in names:
            commands, row = build(name, args.compiler, Path(scratch)), f"{name:20}"
            for n in SIZES:
                sized = {who: [*run, str(n), str(args.elements)] for who, run in commands.items()}
                ours, sbcl = (s * 1e9 / args.elements for s in measure(sized, args.runs).values())
                ratios.append(sbcl / ours)
                row += f"{ours:14.2f}{sbcl:8.2f}"
            print(row, flush=True)
    print(f"\ngeometric mean of sbcl/ours: {geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
