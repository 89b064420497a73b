Module: classes
Synopsis: The clauses of a class, and methods on make.

define abstract class <shape> (<object>)
  slot colour = #"grey", init-keyword: colour:;
  slot label, setter: rename, type: <string>, init-keyword: label:;
  class slot population = 0, init-keyword: population:;
  each-subclass slot sides, init-value: 0;
  class slot registry;
  virtual slot shouted;
end;

define class <square> (<shape>)
  inherited slot sides = 4;
  keyword colour: = #"red";
  required keyword label:;
end;

define class <blob> (<shape>) end;

define method shouted (s :: <shape>) as-uppercase(s.label) end;
define method shouted-setter (new, s :: <shape>) rename(as-lowercase(new), s) end;
define method initialize (s :: <square>, #key colour) next-method(); show(colour) end;

define method make (class == <shape>, #rest options, #key corners = 0)
  apply(make, if (corners = 4) <square> else <blob> end, options)
end;

define method make (class :: subclass(<shape>), #key corners) next-method() end;

define constant $square = make(<shape>, corners: 4, label: "box"); // => #"red"
define constant $blob = make(<shape>, population: 2);
show($square, $square.colour, $blob.colour); // => {<square>} #"red" #"grey"
show($square.sides, $blob.sides, $square.population); // => 4 0 2
$square.shouted := "LID";
show($square.label, $square.shouted, fails?(curry(rename, 1, $blob))); // => "lid" "LID" #t
show(fails?(curry(make, <square>)), fails?(curry(make, <blob>, weight: 1))); // => #t #t
show(slot-initialized?($blob, registry), slot-initialized?($blob, label)); // => #f #f
$square.registry := 1;
show(slot-initialized?($blob, registry), fails?(curry(make, <number>))); // => #t #t

define class <lenient> (<object>) end;
define method initialize (l :: <lenient>, #rest options, #key, #all-keys) show(options) end;
make(<lenient>, anything: 1); // => #[#"anything", 1]
