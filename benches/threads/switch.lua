-- As switch.mw.
local resume, yield = coroutine.resume, coroutine.yield
local counter = coroutine.create(function(n)
  while true do n = yield(n + 1) end
end)
local n, limit, _ = 0, tonumber(arg[1])
while n < limit do _, n = resume(counter, n) end
print(string.format("%d", n))
