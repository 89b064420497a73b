;;; Inserts into and deletes from a balanced tree whose nodes are changed in
;;; place. Untyped.

(declaim (optimize (speed 3) (safety 1) (debug 0))
         (sb-ext:muffle-conditions sb-ext:compiler-note))

(defconstant +size+ 1500000)

(sb-ext:defglobal *seed* 42)

(declaim (inline random-below))
(defun random-below (n)
  (setf *seed* (rem (* *seed* 1021) 1048573))
  (rem *seed* n))

(declaim (inline make-node depth update lean))
(defstruct (node (:conc-name nil)) key (left nil) (right nil) (height 1))

(defun depth (node) (if node (height node) 0))

(defun update (node)
  (setf (height node) (1+ (max (depth (left node)) (depth (right node)))))
  node)

(defun rotate-right (node)
  (let ((top (left node)))
    (setf (left node) (right top) (right top) (update node))
    (update top)))

(defun rotate-left (node)
  (let ((top (right node)))
    (setf (right node) (left top) (left top) (update node))
    (update top)))

(defun lean (node) (- (depth (left node)) (depth (right node))))

(defun balance (node)
  (cond ((> (lean node) 1)
         (when (< (lean (left node)) 0) (setf (left node) (rotate-left (left node))))
         (rotate-right node))
        ((< (lean node) -1)
         (when (> (lean (right node)) 0) (setf (right node) (rotate-right (right node))))
         (rotate-left node))
        (t (update node))))

(defun insert (node new)
  (cond ((not node) (make-node :key new))
        ((< new (key node)) (setf (left node) (insert (left node) new)) (balance node))
        ((> new (key node)) (setf (right node) (insert (right node) new)) (balance node))
        (t node)))

(defun least (node) (if (left node) (least (left node)) (key node)))

(defun erase (node old)
  (cond ((not node) nil)
        ((< old (key node)) (setf (left node) (erase (left node) old)) (balance node))
        ((> old (key node)) (setf (right node) (erase (right node) old)) (balance node))
        ((not (right node)) (left node))
        (t (setf (key node) (least (right node))
                 (right node) (erase (right node) (key node)))
           (balance node))))

(defun nodes (node) (if node (+ 1 (nodes (left node)) (nodes (right node))) 0))

(defun main ()
  (let ((root nil))
    (dotimes (i +size+)
      (setf root (insert root (random-below 20000)))
      (setf root (erase root (random-below 20000))))
    (format t "nodes ~D height ~D~%" (nodes root) (depth root))))

(main)
