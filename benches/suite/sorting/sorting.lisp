;;; Sorts a vector of integers, a vector of records and many short lists with
;;; the library's stable sort, and a vector with a quicksort of its own.
;;; Untyped.

(declaim (optimize (speed 3) (safety 1) (debug 0))
         (sb-ext:muffle-conditions sb-ext:compiler-note))

(defconstant +size+ 12)

(sb-ext:defglobal *seed* 42)

(declaim (inline random-below))
(defun random-below (n)
  (setf *seed* (rem (* *seed* 1021) 1048573))
  (rem *seed* n))

(declaim (inline make-parcel))
(defstruct parcel weight serial)

(defun tabulate (count function)
  (let ((items (make-array count)))
    (dotimes (i count items) (setf (svref items i) (funcall function i)))))

(defun quicksort (items low high)
  (when (< low high)
    (let ((pivot (svref items (ash (+ low high) -1))) (i low) (j high))
      (loop while (<= i j) do
        (loop while (< (svref items i) pivot) do (incf i))
        (loop while (< pivot (svref items j)) do (decf j))
        (when (<= i j)
          (rotatef (svref items i) (svref items j))
          (incf i)
          (decf j)))
      (quicksort items low j)
      (quicksort items i high))))

(defun main ()
  (let ((total 0))
    (dotimes (round +size+)
      (let ((numbers (tabulate 100000 (lambda (i) (declare (ignore i)) (random-below 1000000)))))
        (incf total (svref (stable-sort (copy-seq numbers) #'<) (* round 100)))
        (quicksort numbers 0 99999)
        (incf total (svref numbers (* round 200))))
      (let* ((parcels (tabulate 50000 (lambda (i) (make-parcel :weight (random-below 5000) :serial i))))
             (sorted (stable-sort (copy-seq parcels)
                                  (lambda (a b) (< (parcel-weight a) (parcel-weight b))))))
        (incf total (parcel-serial (svref sorted (* round 300)))))
      (dotimes (i 5000)
        (let ((short '()))
          (dotimes (j 10) (push (random-below 100) short))
          (incf total (car (stable-sort (copy-list short) #'>))))))
    (format t "total ~D~%" total)))

(main)
