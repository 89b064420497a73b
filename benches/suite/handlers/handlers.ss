;;; Checks records under two handlers: one answers a notice and lets the work go
;;; on, and the other leaves it on an error. Untyped.

(import (chezscheme))

(define size 4000000)

(define seed 42)

(define (random-below n)
  (set! seed (remainder (* seed 1021) 1048573))
  (remainder seed n))

(define-record-type notice (fields amount))
(define-record-type rejection (fields code))

(define noticed 0)

(define (check fields)
  (if (= fields 0)
      0
      (let ([n (random-below 64)])
        (when (< n 2) (raise (make-rejection fields)))
        (when (< n 10) (raise-continuable (make-notice n)))
        (+ n (check (- fields 1))))))

(define (attempt)
  (call/1cc
    (lambda (leave)
      (with-exception-handler
        (lambda (c) (if (rejection? c) (leave (rejection-code c)) (raise-continuable c)))
        (lambda ()
          (with-exception-handler
            (lambda (c)
              (if (notice? c) (set! noticed (+ noticed (notice-amount c))) (raise-continuable c)))
            (lambda () (check 6))))))))

(do ([i 0 (+ i 1)] [total 0 (logand (+ total (attempt)) 1048575)])
    ((= i size) (printf "total ~a\nnoticed ~a\n" total noticed)))
