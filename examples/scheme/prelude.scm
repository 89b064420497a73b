; The library. `(%name ...)` calls a primitive, whose operands and result may be raw.

(define (eq? x y) (%id? x y))
(define (not x) (eq? x #f))
(define (null? x) (eq? x '()))
(define (pair? x) (%instance? x <pair>))

(define-method (inexact (x <double-float>)) x)
(define-method (inexact (n <integer>))
  (%raw-as-double-float (%integer-as-double-float (%unbox-integer n))))

; An integer result that does not fit becomes a float.
(define-method (+ (x <integer>) (y <integer>)) (unless-overflow (fixnum+ x y) (+ (inexact x) y)))
(define-method (- (x <integer>) (y <integer>)) (unless-overflow (fixnum- x y) (- (inexact x) y)))
(define-method (* (x <integer>) (y <integer>)) (unless-overflow (fixnum* x y) (* (inexact x) y)))
(define-method (< (x <integer>) (y <integer>))
  (%machine-word-less-than? (%cast-integer-as-raw x) (%cast-integer-as-raw y)))
(define-method (= (x <integer>) (y <integer>)) (eq? x y))

(define-method (+ (x <double-float>) (y <double-float>))
  (%raw-as-double-float (%double-float-add (%double-float-as-raw x) (%double-float-as-raw y))))
(define-method (- (x <double-float>) (y <double-float>))
  (%raw-as-double-float (%double-float-subtract (%double-float-as-raw x) (%double-float-as-raw y))))
(define-method (* (x <double-float>) (y <double-float>))
  (%raw-as-double-float (%double-float-multiply (%double-float-as-raw x) (%double-float-as-raw y))))
(define-method (< (x <double-float>) (y <double-float>))
  (%double-float-less-than? (%double-float-as-raw x) (%double-float-as-raw y)))
(define-method (= (x <double-float>) (y <double-float>))
  (%double-float-equals? (%double-float-as-raw x) (%double-float-as-raw y)))

(define-method (+ x y) (+ (inexact x) (inexact y)))
(define-method (- x y) (- (inexact x) (inexact y)))
(define-method (* x y) (* (inexact x) (inexact y)))
(define-method (< x y) (< (inexact x) (inexact y)))
(define-method (= x y) (= (inexact x) (inexact y)))

(define (map f list)
  (if (null? list) '() (cons (f (car list)) (map f (cdr list)))))

; Each call of a generator returns what `body` next passes to its argument, and at last `end`.
(define (make-generator body end)
  (let ((coroutine (%make-coroutine (lambda (ignored) (body yield-coroutine) end))))
    (lambda ()
      (if (= (%box-integer (%coroutine-state coroutine)) 3) end (resume-coroutine coroutine #f)))))

(define (newline) (display "
"))
(define-method (display (s <string>)) (%printf (%string-as-raw "%s") (%string-as-raw s)))
(define-method (display (n <integer>)) (%printf (%string-as-raw "%ld") (%unbox-integer n)))
(define-method (display (x <double-float>))
  (%printf (%string-as-raw "%#.10g") (%double-float-as-raw x)))
(define-method (display (s <symbol>)) (display (%symbol-name s)))
(define-method (display (x <boolean>)) (display (if x "#t" "#f")))
(define-method (display (f <function>)) (display "#<procedure>"))
(define-method (display (x <null>)) (display "()"))
(define-method (display (list <pair>))
  (let next ((list list) (before "("))
    (if (pair? list)
        (begin (display before) (display (car list)) (next (cdr list) " "))
        (begin (if (not (null? list)) (begin (display " . ") (display list)))
               (display ")")))))
