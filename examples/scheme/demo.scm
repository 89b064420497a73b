(define (show x) (display x) (newline))

; Closures share the variables that they assign.
(define (make-counter)
  (let ((count 0))
    (lambda () (set! count (+ count 1)) count)))
(define counter (make-counter))
(counter)
(show (cons (counter) ((make-counter))))

; Tail calls run in bounded stack, also between procedures that are passed around.
(define (ping n other) (if (= n 0) 'ping (other (- n 1) ping)))
(define (pong n other) (if (= n 0) 'pong (other (- n 1) pong)))
(show (ping 1000001 pong))

; An integer that overflows becomes a float.
(define (factorial n)
  (let loop ((n n) (product 1))
    (if (< n 2) product (loop (- n 1) (* n product)))))
(show (map factorial '(5 10 25)))

; An exit leaves any number of calls.
(define (first-negative list)
  (call/ec (lambda (return) (map (lambda (x) (if (< x 0) (return x))) list) #f)))
(show (first-negative '(3 1.5 -4 1 -5)))

; A generator yields from any depth of calls.
(define (leaves tree)
  (make-generator
   (lambda (yield) (let walk ((tree tree)) (if (pair? tree) (map walk tree) (yield tree))))
   'done))
(define next-leaf (leaves '((a b) (((c))))))
(show (map (lambda (n) (next-leaf)) '(1 2 3 4 5)))
