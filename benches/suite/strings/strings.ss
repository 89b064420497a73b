;;; Builds lines from words and numbers, splits them again, and changes,
;;; compares and searches the pieces. Untyped.

(import (chezscheme))

(define size 250000)

(define seed 42)

(define (random-below n)
  (set! seed (remainder (* seed 1021) 1048573))
  (remainder seed n))

(define words '#("alder" "birch" "cedar" "dogwood" "elm" "fir" "hawthorn" "larch"))

;; Several times faster than number->string.
(define (integer->string n)
  (let loop ([n n] [digits '()])
    (let ([digits (cons (integer->char (+ 48 (remainder n 10))) digits)])
      (if (< n 10) (list->string digits) (loop (quotient n 10) digits)))))

(define (make-line)
  (do ([i 0 (+ i 1)]
       [line "" (let ([word (vector-ref words (random-below 8))])
                  (string-append line word (integer->string (random-below 1000)) " "))])
      ((= i 8) line)))

(define (split-line line)
  (let loop ([i 0] [start 0] [pieces '()])
    (cond
      [(= i (string-length line)) pieces]
      [(char=? (string-ref line i) #\space)
       (loop (+ i 1) (+ i 1) (cons (substring line start i) pieces))]
      [else (loop (+ i 1) start pieces)])))

(define (search pattern text)
  (let try ([start 0])
    (and (<= (+ start (string-length pattern)) (string-length text))
         (let compare ([i 0])
           (cond
             [(= i (string-length pattern)) start]
             [(char=? (string-ref pattern i) (string-ref text (+ start i))) (compare (+ i 1))]
             [else (try (+ start 1))])))))

(let ([total 0])
  (do ([i 0 (+ i 1)]) ((= i size))
    (let ([line (make-line)] [least "~"])
      (for-each
        (lambda (piece)
          (when (string<? piece least) (set! least piece))
          (when (string=? piece "elm7") (set! total (+ total 1000)))
          (set! total (+ total (char->integer (string-ref (string-upcase piece) 1)))))
        (split-line line))
      (set! total (logand (+ total (or (search least line) 0)) 1048575))))
  (printf "total ~a\n" total))
