;;; Moves particles round a centre, with a new three-float object for each
;;; intermediate result. Typed.

(import (chezscheme))

(define size 25000)

(define-record-type (vec-type vec vec?) (sealed #t) (fields (immutable x x) (immutable y y) (immutable z z)))

(define (add a b) (vec (fl+ (x a) (x b)) (fl+ (y a) (y b)) (fl+ (z a) (z b))))
(define (subtract a b) (vec (fl- (x a) (x b)) (fl- (y a) (y b)) (fl- (z a) (z b))))
(define (scale a k) (vec (fl* (x a) k) (fl* (y a) k) (fl* (z a) k)))
(define (dot a b) (fl+ (fl* (x a) (x b)) (fl* (y a) (y b)) (fl* (z a) (z b))))

(define-record-type particle
  (sealed #t)
  (fields (mutable place place place-set!) (mutable speed speed speed-set!)))

(define (move! p centre)
  (let ([offset (subtract centre (place p))])
    (speed-set! p (add (speed p) (scale offset (fl/ 0.01 (fl+ 1.0 (dot offset offset))))))
    (place-set! p (add (place p) (scale (speed p) 0.01)))))

(let ([particles (make-vector 1000)] [centre (vec 0.5 0.25 -0.5)] [energy 0.0])
  (do ([i 0 (fx+ i 1)]) ((fx= i 1000))
    (let ([t (fl* (fixnum->flonum i) 0.001)])
      (vector-set! particles i (make-particle (vec t (fl- 1.0 t) (fl* t t)) (vec 0.1 (fl* t 0.2) 0.0)))))
  (do ([step 0 (fx+ step 1)]) ((fx= step size))
    (vector-for-each (lambda (p) (move! p centre)) particles))
  (vector-for-each (lambda (p) (set! energy (fl+ energy (dot (speed p) (speed p))))) particles)
  (printf "energy ~a\n" (flonum->fixnum (fl* energy 1000.0))))
