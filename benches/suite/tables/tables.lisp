;;; Counts and removes integer keys in a large hash table, counts words in a
;;; string table, and fills many small tables. Untyped.

(declaim (optimize (speed 3) (safety 1) (debug 0))
         (sb-ext:muffle-conditions sb-ext:compiler-note))

(defconstant +size+ 4000000)

(sb-ext:defglobal *seed* 42)

(declaim (inline random-below))
(defun random-below (n)
  (setf *seed* (rem (* *seed* 1021) 1048573))
  (rem *seed* n))

(defun count-integers ()
  (let ((counts (make-hash-table)))
    (dotimes (i +size+)
      (incf (gethash (* (random-below 100000) 8) counts 0))
      (when (= (logand i 7) 0) (remhash (* (random-below 100000) 8) counts)))
    (+ (hash-table-count counts) (loop for count being the hash-values of counts sum count))))

(defun count-words ()
  (let ((words (make-array 5000)) (counts (make-hash-table :test 'equal)))
    (dotimes (i 5000) (setf (svref words i) (format nil "word-~D" (* i 37))))
    (dotimes (i +size+) (incf (gethash (svref words (random-below 5000)) counts 0)))
    (loop for count being the hash-values of counts maximize count)))

(defun fill-small-tables ()
  (loop repeat (ash +size+ -5)
        sum (let ((seen (make-hash-table)))
              (dotimes (j 12) (setf (gethash (random-below 16) seen) j))
              (hash-table-count seen))))

(format t "integers ~D~%" (count-integers))
(format t "words ~D~%" (count-words))
(format t "small ~D~%" (fill-small-tables))
