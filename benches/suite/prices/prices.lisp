;;; Calls a generic function on items of four classes. Untyped.

(declaim (optimize (speed 3) (safety 1) (debug 0))
         (sb-ext:muffle-conditions sb-ext:compiler-note))

(defconstant +size+ 100000)

(sb-ext:defglobal *seed* 42)

(declaim (inline random-below))
(defun random-below (n)
  (setf *seed* (rem (* *seed* 1021) 1048573))
  (rem *seed* n))

(defstruct item cost)
(defstruct (book (:include item)))
(defstruct (food (:include item)))
(defstruct (tool (:include item)))
(defstruct (toy (:include item)))

(defgeneric price (item count))
(defmethod price ((item item) count) (* (item-cost item) count))
(defmethod price ((item book) count) (- (* (item-cost item) count) 1))
(defmethod price ((item food) count) (+ (item-cost item) count))
(defmethod price ((item tool) count) (+ (* (item-cost item) 2) count))

(defun bill (items count)
  (let ((total 0))
    (dotimes (i (length items) total) (incf total (price (svref items i) count)))))

(defun main ()
  (let ((items (make-array 1000)) (total 0))
    (dotimes (i 1000)
      (let ((make (svref (vector #'make-book #'make-food #'make-tool #'make-toy) (random-below 4))))
        (setf (svref items i) (funcall make :cost (random-below 100)))))
    (dotimes (i +size+) (setf total (logand (+ total (bill items (logand i 7))) 1048575)))
    (format t "total ~D~%" total)))

(main)
