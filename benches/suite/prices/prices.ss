;;; Calls a generic function on items of four classes. Untyped.

(import (chezscheme))

(define size 100000)

(define seed 42)

(define (random-below n)
  (set! seed (remainder (* seed 1021) 1048573))
  (remainder seed n))

;; The kinds are book, food, tool and toy.
(define-record-type item (sealed #t) (fields kind cost))

(define methods (make-vector 4 (lambda (item count) (* (item-cost item) count))))
(define (price item count) ((vector-ref methods (item-kind item)) item count))

(vector-set! methods 0 (lambda (item count) (- (* (item-cost item) count) 1)))
(vector-set! methods 1 (lambda (item count) (+ (item-cost item) count)))
(vector-set! methods 2 (lambda (item count) (+ (* (item-cost item) 2) count)))

(define (bill items count)
  (do ([i 0 (+ i 1)] [total 0 (+ total (price (vector-ref items i) count))])
      ((= i (vector-length items)) total)))

(let ([items (make-vector 1000)])
  (do ([i 0 (+ i 1)]) ((= i 1000))
    (let ([kind (random-below 4)]) (vector-set! items i (make-item kind (random-below 100)))))
  (do ([i 0 (+ i 1)] [total 0 (logand (+ total (bill items (logand i 7))) 1048575)])
      ((= i size) (printf "total ~a\n" total))))
