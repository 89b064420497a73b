;;; Inserts into and deletes from a balanced tree whose nodes are changed in
;;; place. Untyped.

(import (chezscheme))

(define size 1500000)

(define seed 42)

(define (random-below n)
  (set! seed (remainder (* seed 1021) 1048573))
  (remainder seed n))

(define-record-type node
  (sealed #t)
  (fields (mutable key key key-set!) (mutable left left left-set!)
          (mutable right right right-set!) (mutable height height height-set!)))

(define (depth node) (if node (height node) 0))

(define (update! node)
  (height-set! node (+ 1 (max (depth (left node)) (depth (right node)))))
  node)

(define (rotate-right! node)
  (let ([top (left node)])
    (left-set! node (right top))
    (right-set! top (update! node))
    (update! top)))

(define (rotate-left! node)
  (let ([top (right node)])
    (right-set! node (left top))
    (left-set! top (update! node))
    (update! top)))

(define (lean node) (- (depth (left node)) (depth (right node))))

(define (balance! node)
  (cond
    [(> (lean node) 1)
     (when (< (lean (left node)) 0) (left-set! node (rotate-left! (left node))))
     (rotate-right! node)]
    [(< (lean node) -1)
     (when (> (lean (right node)) 0) (right-set! node (rotate-right! (right node))))
     (rotate-left! node)]
    [else (update! node)]))

(define (insert! node new)
  (cond
    [(not node) (make-node new #f #f 1)]
    [(< new (key node)) (left-set! node (insert! (left node) new)) (balance! node)]
    [(> new (key node)) (right-set! node (insert! (right node) new)) (balance! node)]
    [else node]))

(define (least node) (if (left node) (least (left node)) (key node)))

(define (delete! node old)
  (cond
    [(not node) #f]
    [(< old (key node)) (left-set! node (delete! (left node) old)) (balance! node)]
    [(> old (key node)) (right-set! node (delete! (right node) old)) (balance! node)]
    [(not (right node)) (left node)]
    [else
     (key-set! node (least (right node)))
     (right-set! node (delete! (right node) (key node)))
     (balance! node)]))

(define (count node) (if node (+ 1 (count (left node)) (count (right node))) 0))

(do ([i 0 (+ i 1)]
     [root #f (let ([root (insert! root (random-below 20000))])
                (delete! root (random-below 20000)))])
    ((= i size) (printf "nodes ~a height ~a\n" (count root) (depth root))))
