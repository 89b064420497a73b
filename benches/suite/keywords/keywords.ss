;;; Calls functions that take keywords: directly, through a vector of functions,
;;; and passing the keywords on. Untyped.

(import (chezscheme))

(define size 15000000)

(define seed 42)

(define (random-below n)
  (set! seed (remainder (* seed 1021) 1048573))
  (remainder seed n))

(define-record-type (box-type make-frame frame?)
  (sealed #t)
  (fields (immutable width width) (immutable height height) (immutable margin margin)))

;; Scheme has no keywords, so options are a property list.
(define (option options key default)
  (cond
    [(null? options) default]
    [(eq? (car options) key) (cadr options)]
    [else (option (cddr options) key default)]))

(define (area box . options)
  (let ([scale (option options 'scale 1)] [border (option options 'border 0)])
    (* (+ (width box) (margin box) border) (+ (height box) border) scale)))

(define (outline box . options)
  (* (+ (width box) (height box) (option options 'border 1)) (option options 'scale 2)))

(define (framed box . options)
  (+ (apply area box 'border 2 options) 1))

(define measures (vector area outline framed))

(do ([i 0 (+ i 1)]
     [total 0 (let* ([n (random-below 64)]
                     [box (if (odd? n) (make-frame n 1 2) (make-frame 1 n 0))]
                     [measure (vector-ref measures (remainder n 3))])
                (logand (+ total (area box 'border n) (measure box 'scale 3) (measure box)) 1048575))])
    ((= i size) (printf "total ~a\n" total)))
