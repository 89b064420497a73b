Module: text
Synopsis: Strings, characters, symbols and formatting.

show("ab" < "b", "ab" < "abc", "b" < "ab", "" = "", "ab" = #('a', 'b'), "a" == "a"); // => #t #t #f #t #t #f
show(concatenate("a", #('b'), "", "c"), reverse("abc"), sort("cab"), remove("banana", 'a')); // => "abc" "cba" "abc" "bnn"
show(as-uppercase("a1z"), as-lowercase!(copy-sequence("AZ[")), make(<string>, size: 2)); // => "A1Z" "az[" "  "
show(as(<symbol>, "Fresh") == as(<symbol>, "FRESH"), as(<symbol>, "Old") == #"old", as(<string>, #"old"));
// => #t #t "old"
show(fails?(method () make(<string>, size: 1)[0] := 1 end), fails?(curry(as, <character>, -1))); // => #t #t
show(integer-to-string(255, base: 16), integer-to-string(-7, size: 4), integer-to-string(0)); // => "FF" "-007" "0"
show(all-values(string-to-integer, " -12x"), string-to-integer("ff", base: 16), string-to-integer("", default: #f));
// => #[-12, 4] 255 #f
format-out("[%3d] [%-3d] [%03d] [%4s] %b %o %X %c%s%%\n", 1, 2, -3, "ab", 5, 8, 255, 'λ', #"sym");
// => [  1] [2  ] [-03] [  ab] 101 10 FF λsym%
show(size(format-to-string("%s%s", make(<string>, size: 100), make(<string>, size: 1000)))); // => 1100
show(fails?(curry(format-to-string, "%d")), fails?(curry(format-to-string, "%q", 1))); // => #t #t
format(*standard-output*, "%= %= %=\n", 0.1d0 + 0.2d0, 1e-10, size); // => 0.30000000000000004d0 1.0e-10 size

// Nothing is copied into a string that a sequence's claim has made too short.
define class <shrinking> (<vector>) end;
define method size (s :: <shrinking>) -8 end;
show(fails?(method () concatenate("0123456789", make(<shrinking>)) end)); // => #t
