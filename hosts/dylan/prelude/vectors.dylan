Module: prelude
Synopsis: Vectors of fixed size, limited vectors and arrays.

define class <simple-object-vector> (<simple-vector>, <%direct>) end;

define function vector (#rest elements) elements end;

define constant <%general-vector> = one-of(<vector>, <simple-vector>, <simple-object-vector>);

define method make (class :: <%general-vector>, #key size: count = 0, fill)
  primitive-make-vector(count, fill)
end;

define method size (v :: <simple-object-vector>) primitive-vector-size(v) end;
define method empty? (a :: <array>) a.size == 0 end;

define function %within? (index, count) primitive-machine-word-unsigned-less-than?(index, count) end;

define method element (v :: <simple-object-vector>, index :: <integer>, #key default = %absent)
  if (instance?(default, <%absent>) | %within?(index, v.size))
    primitive-check-index(v, index, primitive-vector-size(v));
    primitive-vector-element(v, index)
  else
    default
  end
end;

define method element-setter (new, v :: <simple-object-vector>, index :: <integer>)
  primitive-check-index(v, index, primitive-vector-size(v));
  primitive-vector-element-setter(new, v, index)
end;

/// Building vectors

// Stores into a vector of `count` elements, which the store at index 0 makes. It is filled with
// that first element, so no filler of another type is ever seen in it.
define function %put (elements, count, index, x)
  if (index == 0)
    primitive-make-vector(count, x)
  else
    elements[index] := x;
    elements
  end
end;

// The source comes first, as a weak table keeps its size only while it is being walked.
define function %map-to-vector (function, c)
  let (source, count) = values(%source(c), c.size);
  for (x in source, index from 0, elements = #[] then %put(elements, count, index, function(x)))
  finally elements
  end
end;

// The caller has checked the bounds.
define function %copy-elements (target, at, source, start, count)
  let base = primitive-repeated-slot-offset(#[]);
  primitive-replace!(target, base, at, source, base, start, count)
end;

define function %subvector (v, start, stop)
  if (start == stop)
    #[]
  else
    let part = primitive-make-vector(stop - start, v[start]);
    %copy-elements(part, 0, v, start, stop - start);
    part
  end
end;

// A new vector of the elements.
define method %to-vector (c :: <collection>) %map-to-vector(identity, c) end;
define method %to-vector (v :: <simple-object-vector>) primitive-copy-vector(v) end;

// The same, unless it is one already.
define method %as-vector (c :: <collection>) %to-vector(c) end;
define method %as-vector (v :: <simple-object-vector>) v end;

define method as (class :: <%general-vector>, c :: <collection>)
  if (instance?(c, class)) c else %to-vector(c) end
end;

define method %like (model :: <simple-object-vector>, elements) elements end;

define method copy-sequence (v :: <simple-object-vector>, #key start = 0, end: stop)
  let stop = stop | v.size;
  %check-bounds(v, start, stop, v.size);
  %subvector(v, start, stop)
end;

/// Limited vectors. The compiler makes each limited type a subclass of one of these.

define abstract class <%limited-vector> (<simple-vector>, <%direct>) end;

define method element (v :: <%limited-vector>, index :: <integer>, #key default = %absent)
  if (instance?(default, <%absent>) | %within?(index, v.size)) %item(v, index) else default end
end;

define method element-setter (new, v :: <%limited-vector>, index :: <integer>)
  %item(v, index) := %admit(v, new)
end;

define abstract class <%object-vector> (<%limited-vector>)
  repeated slot %objects = #f;
end;

define method size (v :: <%object-vector>) v.%objects-size end;
define method %item (v :: <%object-vector>, index) %objects(v, index) end;
define method %item-setter (new, v :: <%object-vector>, index) %objects(v, index) := new end;

define abstract class <%integer-vector> (<%limited-vector>)
  repeated slot %integers :: <raw-word> = 0;
end;

define method size (v :: <%integer-vector>) v.%integers-size end;
define method %item (v :: <%integer-vector>, index) %integers(v, index) end;
define method %item-setter (new, v :: <%integer-vector>, index) %integers(v, index) := new end;

define abstract class <%byte-vector> (<%limited-vector>)
  repeated slot %bytes :: <raw-byte> = 0;
end;

define method size (v :: <%byte-vector>) v.%bytes-size end;
define method %item (v :: <%byte-vector>, index) %bytes(v, index) end;
define method %item-setter (new, v :: <%byte-vector>, index) %bytes(v, index) := new end;

define abstract class <%single-vector> (<%limited-vector>)
  repeated slot %singles :: <raw-single-float> = 0.0;
end;

define method size (v :: <%single-vector>) v.%singles-size end;
define method %item (v :: <%single-vector>, index) %singles(v, index) end;
define method %item-setter (new, v :: <%single-vector>, index) %singles(v, index) := new end;

define abstract class <%double-vector> (<%limited-vector>)
  repeated slot %doubles :: <raw-double-float> = 0.0d0;
end;

define method size (v :: <%double-vector>) v.%doubles-size end;
define method %item (v :: <%double-vector>, index) %doubles(v, index) end;
define method %item-setter (new, v :: <%double-vector>, index) %doubles(v, index) := new end;

/// Arrays, whose elements are in row-major order.

define class <multidimensional-array> (<array>, <%direct>)
  slot %extents;
  slot %contents = #[];
end;

define method make (class == <array>, #key dimensions, fill)
  if (dimensions & dimensions.size == 1)
    make(<vector>, size: dimensions[0], fill: fill)
  else
    make(<multidimensional-array>, dimensions: dimensions, fill: fill)
  end
end;

define method as (class == <array>, c :: <collection>) if (instance?(c, class)) c else %to-vector(c) end end;

define method initialize (a :: <multidimensional-array>, #key dimensions, fill = %absent)
  next-method();
  unless (dimensions) %missing-keyword(<array>, #"dimensions") end;
  %check-each(dimensions, limited(<integer>, min: 0));
  a.%extents := map-as(limited(<vector>, of: <integer>), identity, dimensions);
  let count = reduce(\*, 1, a.%extents);
  %check-shape(a, a.%extents, count);
  let given? = ~instance?(fill, <%absent>);
  a.%contents
    := select (element-type(a))
         <double-float> =>
           make(limited(<vector>, of: <double-float>), size: count, fill: if (given?) fill else 0.0d0 end);
         <integer> =>
           make(limited(<vector>, of: <integer>), size: count, fill: if (given?) fill else 0 end);
         otherwise =>
           make(<vector>, size: count, fill: given? & fill);
       end
end;

// The compiler adds a method for each limited array type with `dimensions:` or `size:`.
define method %check-shape (a, extents, count) #f end;

define function %require-dimensions (extents, wanted)
  unless (extents = wanted) %signal(#"wrong-type", extents, singleton(wanted)) end
end;

define method size (a :: <array>) reduce(\*, 1, dimensions(a)) end;
// Its dimensions come from its size.
define method size (v :: <vector>) %count(v) end;
define method size (a :: <multidimensional-array>) a.%contents.size end;

define method element (a :: <multidimensional-array>, index :: <integer>, #key default = %absent)
  element(a.%contents, index, default: default)
end;

define method element-setter (new, a :: <multidimensional-array>, index :: <integer>)
  a.%contents[index] := %admit(a, new)
end;

define method %like (model :: <multidimensional-array>, elements)
  if (elements.size == model.size)
    map-into(make(object-class(model), dimensions: model.%extents), identity, elements)
  else
    elements
  end
end;

define method dimensions (v :: <vector>) vector(v.size) end;
define method dimensions (a :: <multidimensional-array>) %to-vector(a.%extents) end;
define method rank (a :: <array>) dimensions(a).size end;
define method rank (a :: <multidimensional-array>) a.%extents.size end;
define method dimension (a :: <array>, axis) dimensions(a)[axis] end;
define method dimension (a :: <multidimensional-array>, axis) a.%extents[axis] end;

define function %subscript (a, axis, index, offset)
  let extent = dimension(a, axis);
  primitive-check-index(a, index, extent);
  primitive-machine-word-add(primitive-machine-word-multiply-low(offset, extent), index)
end;

define method row-major-index (a :: <array>, #rest indices)
  unless (indices.size == rank(a)) error("%d subscripts for an array of rank %d", indices.size, rank(a)) end;
  select (primitive-vector-size(indices))
    2 => %subscript(a, 1, indices[1], %subscript(a, 0, indices[0], 0));
    3 => %subscript(a, 2, indices[2], %subscript(a, 1, indices[1], %subscript(a, 0, indices[0], 0)));
    otherwise =>
      for (index in indices, axis from 0, offset = 0 then %subscript(a, axis, index, offset))
      finally offset
      end;
  end
end;

// Most arrays are these, and a method of their own tests for the class only once.
define method aref (a :: <multidimensional-array>, #rest indices)
  a.%contents[apply(row-major-index, a, indices)]
end;

define method aref-setter (new, a :: <multidimensional-array>, #rest indices)
  a.%contents[apply(row-major-index, a, indices)] := %admit(a, new)
end;

define method aref (a :: <array>, #rest indices) a[apply(row-major-index, a, indices)] end;
define method aref-setter (new, a :: <array>, #rest indices) a[apply(row-major-index, a, indices)] := new end;
