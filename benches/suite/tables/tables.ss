;;; Counts and removes integer keys in a large hash table, counts words in a
;;; string table, and fills many small tables. Untyped.

(import (chezscheme))

(define size 4000000)

(define seed 42)

(define (random-below n)
  (set! seed (remainder (* seed 1021) 1048573))
  (remainder seed n))

(define (fold-values function initial table)
  (fold-left function initial (vector->list (hashtable-values table))))

(define (count-integers)
  (let ([counts (make-eqv-hashtable)])
    (do ([i 0 (+ i 1)]) ((= i size) (fold-values + (hashtable-size counts) counts))
      (let ([key (* (random-below 100000) 8)])
        (hashtable-set! counts key (+ (hashtable-ref counts key 0) 1)))
      (when (= (logand i 7) 0) (hashtable-delete! counts (* (random-below 100000) 8))))))

(define (count-words)
  (let ([words (make-vector 5000)] [counts (make-hashtable string-hash string=?)])
    (do ([i 0 (+ i 1)]) ((= i 5000))
      (vector-set! words i (string-append "word-" (number->string (* i 37)))))
    (do ([i 0 (+ i 1)]) ((= i size) (fold-values max 0 counts))
      (let ([word (vector-ref words (random-below 5000))])
        (hashtable-set! counts word (+ (hashtable-ref counts word 0) 1))))))

(define (fill-small-tables)
  (do ([i 0 (+ i 1)]
       [total 0 (let ([seen (make-eqv-hashtable)])
                  (do ([j 0 (+ j 1)]) ((= j 12)) (hashtable-set! seen (random-below 16) j))
                  (+ total (hashtable-size seen)))])
      ((= i (ash size -5)) total)))

(printf "integers ~a\n" (count-integers))
(printf "words ~a\n" (count-words))
(printf "small ~a\n" (fill-small-tables))
