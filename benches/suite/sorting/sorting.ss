;;; Sorts a vector of integers, a vector of records and many short lists with
;;; the library's stable sort, and a vector with a quicksort of its own.
;;; Untyped.

(import (chezscheme))

(define size 12)

(define seed 42)

(define (random-below n)
  (set! seed (remainder (* seed 1021) 1048573))
  (remainder seed n))

(define-record-type parcel (fields weight serial))

(define (tabulate count function)
  (let ([items (make-vector count)])
    (do ([i 0 (+ i 1)]) ((= i count) items) (vector-set! items i (function i)))))

(define (quicksort! items low high)
  (when (< low high)
    (let ([pivot (vector-ref items (ash (+ low high) -1))])
      (let loop ([i low] [j high])
        (if (<= i j)
            (let ([i (let up ([i i]) (if (< (vector-ref items i) pivot) (up (+ i 1)) i))]
                  [j (let down ([j j]) (if (< pivot (vector-ref items j)) (down (- j 1)) j))])
              (if (<= i j)
                  (let ([x (vector-ref items i)])
                    (vector-set! items i (vector-ref items j))
                    (vector-set! items j x)
                    (loop (+ i 1) (- j 1)))
                  (loop i j)))
            (begin (quicksort! items low j) (quicksort! items i high)))))))

(let ([total 0])
  (define (add! n) (set! total (+ total n)))
  (do ([round 0 (+ round 1)]) ((= round size))
    (let ([numbers (tabulate 100000 (lambda (i) (random-below 1000000)))])
      (add! (vector-ref (vector-sort < numbers) (* round 100)))
      (quicksort! numbers 0 99999)
      (add! (vector-ref numbers (* round 200))))
    (let* ([parcels (tabulate 50000 (lambda (i) (make-parcel (random-below 5000) i)))]
           [sorted (vector-sort (lambda (a b) (< (parcel-weight a) (parcel-weight b))) parcels)])
      (add! (parcel-serial (vector-ref sorted (* round 300)))))
    (do ([i 0 (+ i 1)]) ((= i 5000))
      (do ([j 0 (+ j 1)] [short '() (cons (random-below 100) short)])
          ((= j 10) (add! (car (list-sort > short)))))))
  (printf "total ~a\n" total))
