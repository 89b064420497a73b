;;; As trees.dylan.

(declaim (optimize (speed 3) (safety 1) (debug 0))
         (sb-ext:muffle-conditions sb-ext:compiler-note))

(defconstant +size+ 400)

(declaim (inline make-node))
(defstruct (node (:constructor make-node (item left right))) item left right)
(declaim (sb-ext:freeze-type node))

(defun build (depth value)
  (if (eql depth 0)
      (make-node value nil nil)
      (make-node value (build (- depth 1) (+ value 1)) (build (- depth 1) (+ value 3)))))

(defun tree-sum (node)
  (if (node-left node)
      (+ (node-item node) (tree-sum (node-left node)) (tree-sum (node-right node)))
      (node-item node)))

(defun share (first step)
  (loop for depth from 4 to 16 by 4
        sum (loop for i from first below (* +size+ (ash 1 (- 16 depth))) by step
                  sum (tree-sum (build depth (logand i 255))))))

(let* ((count (parse-integer (second sb-ext:*posix-argv*)))
       (long-lived (build 18 0))
       (threads (loop for first below count
                      collect (sb-thread:make-thread #'share :arguments (list first count)))))
  (format t "~D~%" (+ (reduce #'+ threads :key #'sb-thread:join-thread) (tree-sum long-lived))))
