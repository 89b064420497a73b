"""An ordinary application, in Dylan and in Common Lisp. Both print the same.

Each of its modules has 51 lines: a class, methods, a table, closures and a handler.
"""

# ruff: noqa: E501

import random
from collections.abc import Iterator

DYLAN_START = """\
define variable *argc* = application-arguments().size;
define abstract class <entity> (<object>)
  slot name :: <string> = "", init-keyword: name:;
  slot weight = 0, init-keyword: weight:;
end;
define generic cost (e);
define generic describe (e);
define generic merge-with (a, b);
define method cost (e :: <entity>) e.weight end;
define method describe (e :: <entity>) e.name end;
define method merge-with (a, b) a end;
define class <app-error> (<error>) slot culprit, init-keyword: culprit:; end;
define constant $registry = make(<string-table>);
define variable *sum* = 0;"""

DYLAN_MODULE = """\
define class <item{i}> (<{parent}>)
  slot count{i} :: <integer> = {count}, init-keyword: count{i}:;
  slot ratio{i} = {ratio}.5d0, init-keyword: ratio{i}:;
  slot parts{i} = make(<stretchy-vector>);
end;
define method cost (e :: <item{i}>)
  next-method() + e.count{i} * e.ratio{i} + reduce(\\+, 0, map(cost, e.parts{i}))
end;
define method describe (e :: <item{i}>)
  format-to-string("%s/{i}:%d", next-method(), e.count{i})
end;
define method merge-with (a :: <item{i}>, b :: <item{j}>)
  add!(a.parts{i}, make(<item{k}>, weight: b.count{j}));
  a
end;
define function build{i} (n, #key prefix = "i{i}", scale = 1)
  let items = make(<stretchy-vector>);
  for (k from 0 below n)
    add!(items, make(<item{i}>, name: concatenate(prefix, integer-to-string(k)), count{i}: k * scale))
  end;
  items
end;
define function index{i} (items)
  let table = make(<string-table>);
  for (item in items)
    table[item.name] := pair(item, element(table, item.name, default: #()))
  end;
  table
end;
define function check{i} (item, limit)
  if (cost(item) > limit) error(make(<app-error>, culprit: item)) end;
  item
end;
define function run{i} (n)
  let items = build{i}(n, scale: {scale});
  let others = build{j}(2);
  let total = 0;
  let chosen = choose(method (x) even?(x.count{i}) end, items);
  let sorted = sort(chosen, test: method (a, b) cost(b) < cost(a) end);
  block (return)
    do(method (x) merge-with(x, others[0]); total := total + cost(check{k}(x, 5000)) end, sorted);
    if (any?(method (x) x.count{i} > 1000 end, items)) return(0) end;
    $registry["m{i}"] := index{i}(items);
    total + size(describe(first(sorted)))
  exception (e :: <app-error>)
    size(describe(e.culprit))
  cleanup
    items.size := 0
  end
end;
*sum* := *sum* + run{i}(*argc* + 4);"""

LISP_START = """\
(defvar *argc* (length (rest sb-ext:*posix-argv*)))
(defclass entity () ((name :initform "" :initarg :name :accessor name)
                     (weight :initform 0 :initarg :weight :accessor weight)))
(defgeneric cost (e))
(defgeneric label (e))
(defgeneric merge-with (a b))
(defmethod cost ((e entity)) (weight e))
(defmethod label ((e entity)) (name e))
(defmethod merge-with (a b) (declare (ignore b)) a)
(define-condition app-error (error) ((culprit :initarg :culprit :reader culprit)))
(defvar *registry* (make-hash-table :test 'equal))
(defvar *sum* 0)
(defun stretchy () (make-array 0 :adjustable t :fill-pointer t))"""

LISP_MODULE = """\
(defclass item{i} ({parent})
  ((count{i} :type fixnum :initform {count} :initarg :count{i} :accessor count{i})
   (ratio{i} :initform {ratio}.5d0 :initarg :ratio{i} :accessor ratio{i})
   (parts{i} :initform (stretchy) :accessor parts{i})))
(defmethod cost ((e item{i}))
  (+ (call-next-method) (* (count{i} e) (ratio{i} e)) (reduce #'+ (map 'vector #'cost (parts{i} e)))))
(defmethod label ((e item{i})) (format nil "~a/{i}:~d" (call-next-method) (count{i} e)))
(defmethod merge-with ((a item{i}) (b item{j}))
  (vector-push-extend (make-instance 'item{k} :weight (count{j} b)) (parts{i} a))
  a)
(defun build{i} (n &key (prefix "i{i}") (scale 1))
  (let ((items (stretchy)))
    (dotimes (k n items)
      (vector-push-extend
       (make-instance 'item{i} :name (concatenate 'string prefix (princ-to-string k)) :count{i} (* k scale))
       items))))
(defun index{i} (items)
  (let ((table (make-hash-table :test 'equal)))
    (loop for item across items do (push item (gethash (name item) table)))
    table))
(defun check{i} (item limit)
  (when (> (cost item) limit) (error 'app-error :culprit item))
  item)
(defun run{i} (n)
  (let* ((items (build{i} n :scale {scale})) (others (build{j} 2)) (total 0)
         (chosen (remove-if-not (lambda (x) (evenp (count{i} x))) items))
         (sorted (stable-sort (copy-seq chosen) (lambda (a b) (< (cost b) (cost a))))))
    (unwind-protect
         (handler-case
             (progn
               (map nil (lambda (x) (merge-with x (aref others 0)) (incf total (cost (check{k} x 5000)))) sorted)
               (when (some (lambda (x) (> (count{i} x) 1000)) items) (return-from run{i} 0))
               (setf (gethash "m{i}" *registry*) (index{i} items))
               (+ total (length (label (elt sorted 0)))))
           (app-error (e) (length (label (culprit e)))))
      (setf (fill-pointer items) 0))))
(incf *sum* (run{i} (+ *argc* 4)))"""


def modules(template: str, size: int) -> Iterator[str]:
    chance = random.Random(1)
    for i in range(size):
        parent = f"item{chance.randrange(i)}" if i and chance.random() < 0.5 else "entity"
        j, k = chance.randrange(i + 1), chance.randrange(i + 1)
        yield template.format(
            i=i, j=j, k=k, parent=parent, count=i % 7, ratio=i % 5, scale=i % 3 + 1
        )


def application(size: int) -> Iterator[str]:
    yield DYLAN_START
    yield from modules(DYLAN_MODULE, size)
    yield 'format-out("%d\\n", truncate(*sum*));'


def application_lisp(size: int) -> Iterator[str]:
    yield LISP_START
    yield from modules(LISP_MODULE, size)
    yield '(format t "~d~%" (truncate *sum*))'
